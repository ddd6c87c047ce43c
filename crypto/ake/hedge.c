#include "crypto/ake/hedge.h"

#include "crypto/base/ct.h"

#define TWIST_BYTES 32

/* The five fields of `use` below. A scheme's name or a label is one short word. */
#define MAX_USE_BYTES                                                                              \
    (2 * FIELD_BYTES(8) + 2 * FIELD_BYTES(SUITE_MAX_NAME_BYTES) + FIELD_BYTES(SUITE_MAX_SENT_BYTES))

/* seed = (F(s1, "twist1"; r1, use) xor F(r2, "twist2"; s2, use))[:32], where s1 and s2 are the
 * identity's secrets, and r1 and r2 are fresh from the system. */
static void draw_hedged(uint8_t seed[JOB_SEED_BYTES], const struct seed_source *source,
                        const char *component, const char *operation, struct span recipient)
{
    struct ake_host *host = source->state;
    const struct identity *identity = source->secret;
    uint8_t use_bytes[MAX_USE_BYTES];
    const struct span fields[] = {SPAN_LE(8, host->start_time), SPAN_LE(8, host->counter++),
                                  span_of_text(component), span_of_text(operation), recipient};
    struct {
        uint8_t r1[TWIST_BYTES], r2[TWIST_BYTES];
    } fresh;
    uint8_t second[JOB_SEED_BYTES];

    uint8_t *end = fields_append(use_bytes, fields, sizeof fields / sizeof fields[0]);
    struct span use = SPAN(use_bytes, (size_t)(end - use_bytes));

    host->random(&fresh, sizeof fresh);
    HASH_F(seed, JOB_SEED_BYTES, SPAN_OF(identity->seeds[TWIST1]), "twist1", SPAN_OF(fresh.r1),
           use);
    HASH_F(second, sizeof second, SPAN_OF(fresh.r2), "twist2", SPAN_OF(identity->seeds[TWIST2]),
           use);
    for (size_t i = 0; i < JOB_SEED_BYTES; i++)
        seed[i] ^= second[i];
    wipe(&fresh, sizeof fresh);
    wipe(second, sizeof second);
}

struct plan hedged_plan(struct job_list *list, struct ake_host *host,
                        const struct identity *identity)
{
    struct plan plan = plan_begin(list, (struct seed_source){draw_hedged, host, identity});

    plan.may_use_stock = true;
    return plan;
}

const struct csidh_space *one_time_key_space(const struct ake_host *host,
                                             const struct identity *identity)
{
    const struct csidh_space *space;
    struct fault ignored;

    if (host->one_time_key_space != NULL &&
        suite_key_space(&space, identity->card->suite, host->one_time_key_space, &ignored))
        return space;
    return identity->space;
}
