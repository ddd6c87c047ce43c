/* A handshake's coins, hedged with the twisted PRF of Fujioka, Suzuki, Xagawa and Yoneyama. */
#include "crypto/ake/flows.h"
#include "crypto/base/ct.h"
#include "crypto/mlkem/mlkem.h"

#define TWIST_BYTES 32

/* No component has a longer key, and the other fields are short. */
#define MAX_USE_BYTES (MLKEM_PUBLIC_BYTES + 128)

/* seed = (F(s1, "twist1"; r1, use) xor F(r2, "twist2"; s2, use))[:32] */
static void draw_hedged(uint8_t seed[JOB_SEED_BYTES], const struct seed_source *source,
                        const char *component, const char *operation, struct span recipient)
{
    struct ake_host *host = source->state;
    const struct identity *identity = source->secret;
    uint8_t start_time[8], counter[8], use_bytes[MAX_USE_BYTES];
    const struct span fields[] = {SPAN_OF(start_time), SPAN_OF(counter), span_of_text(component),
                                  span_of_text(operation), recipient};
    struct {
        uint8_t r1[TWIST_BYTES], r2[TWIST_BYTES];
    } fresh;
    uint8_t second[JOB_SEED_BYTES];

    store_le(start_time, sizeof start_time, host->start_time);
    store_le(counter, sizeof counter, host->counter++);
    uint8_t *end = fields_append(use_bytes, fields, sizeof fields / sizeof fields[0]);
    struct span use = SPAN(use_bytes, (size_t)(end - use_bytes));

    host->random(&fresh, sizeof fresh);
    HASH_F(seed, JOB_SEED_BYTES, SPAN_OF(identity->twist1), "twist1", SPAN_OF(fresh.r1), use);
    HASH_F(second, sizeof second, SPAN_OF(fresh.r2), "twist2", SPAN_OF(identity->twist2), use);
    for (size_t i = 0; i < JOB_SEED_BYTES; i++)
        seed[i] ^= second[i];
    wipe(&fresh, sizeof fresh);
    wipe(second, sizeof second);
}

struct seed_source hedged_source(struct ake_host *host, const struct identity *identity)
{
    return (struct seed_source){draw_hedged, host, identity};
}

struct plan hedged_plan(const struct event *event)
{
    struct plan plan =
        plan_begin(&event->step->jobs, hedged_source(event->handshake->host, event->identity));

    plan.may_use_stock = true;
    return plan;
}

const struct csidh_space *one_time_space(const struct ake_host *host,
                                         const struct identity *identity)
{
    const struct csidh_space *space;
    struct fault ignored;

    if (host->one_time_key_space != NULL &&
        suite_key_space(&space, identity->card->suite, host->one_time_key_space, &ignored))
        return space;
    return identity->space;
}

bool handshake_job_ahead(struct job **job, struct ake_host *host, const struct identity *identity,
                         size_t index)
{
    struct kem kem = kem_of(identity->card->suite, true);

    *job = NULL;
    for (size_t i = 0; i < kem.count; i++) {
        struct job_kind kind = kem_job_kind(&kem, i, JOB_KEYGEN, one_time_space(host, identity));

        if (job_kind_is_worth_making_ahead(kind) && index-- == 0) {
            struct job_list list;
            struct plan plan = plan_begin(&list, hedged_source(host, identity));

            *job = plan_add(&plan, kind, NO_SPAN, NO_SPAN);
            return true;
        }
    }
    return false;
}
