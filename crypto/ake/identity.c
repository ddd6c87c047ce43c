#include "crypto/ake/identity.h"

#include "crypto/ake/flows.h"
#include "crypto/base/ct.h"
#include "crypto/suite/kem.h"
#include "crypto/suite/provider.h"
#include "crypto/suite/stored_key.h"

#define MAX_SIGNING_KEY_BYTES (ED25519_PUBLIC_BYTES + MLDSA_PUBLIC_BYTES)

/* The fields that a stored identity has beyond its KEM secret key. */
enum {
    STORED_NAME,
    STORED_SIGNING_KEY,
    STORED_ED25519_SEED,
    STORED_MLDSA_SEED,
    STORED_TWIST1,
    STORED_TWIST2,
    STORED_COUNT,
};

static const struct stored_format identity_file = {"isokexID", "identity", STORED_COUNT};

bool mldsa_require(const char *name, struct fault *fault)
{
    return provider_has_mldsa() || fault_set(fault, FAULT_UNSUPPORTED,
                                             "%s needs ML-DSA-65, which this build lacks; build "
                                             "isokex with libcrypto 3.5 or later",
                                             name);
}

bool identity_parse_signing(bool *with_mldsa, const char *text, struct fault *fault)
{
    uint32_t bits;

    if (!schemes_parse(&bits, span_of_text(text), SCHEME_ED25519, SCHEME_MLDSA65,
                       "signature scheme", fault))
        return false;
    *with_mldsa = bits >> SCHEME_MLDSA65 & 1;
    return (bits >> SCHEME_ED25519 & 1) ||
           fault_set(fault, FAULT_INVALID, "ML-DSA signs only beside Ed25519: use ed25519+mldsa65");
}

bool identity_create_start(struct job_list *list, struct suite suite, const char *key_space,
                           bool with_mldsa, const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(suite, false);
    const struct csidh_space *space;

    if (!suite_key_space(&space, suite, key_space, fault) ||
        (with_mldsa && !mldsa_require("such an identity", fault)))
        return false;
    kem_plan_keygen(&plan, &kem, space);
    for (enum scheme scheme = SCHEME_ED25519; scheme <= last_signature_scheme(with_mldsa); scheme++)
        plan_add(&plan, (struct job_kind){.scheme = scheme, .operation = JOB_KEYGEN}, NO_SPAN,
                 NO_SPAN);
    return plan_end(&plan, fault);
}

/* Appends a new signing key to the card's keys. NULL on failure. */
static uint8_t *take_signing_key(uint8_t *keys_end, uint8_t *seed, struct harvest *harvest)
{
    const struct job *job = harvest_next(harvest, "a new key");

    if (job == NULL)
        return NULL;
    span_append(seed, job_span(job, SECRET_OUT));
    return span_append(keys_end, job_span(job, PUBLIC_OUT));
}

bool identity_create_finish(struct identity *identity, const char *name,
                            const struct job_list *list, struct fault *fault)
{
    struct harvest harvest = {list->jobs, FAULT_INVALID, fault};
    uint8_t keys[SUITE_MAX_PUBLIC_BYTES + MAX_SIGNING_KEY_BYTES], *end = NULL;

    memset(identity, 0, sizeof *identity);
    struct kem kem = kem_of(job_list_suite(list, &identity->space), false);
    if (kem_take_keygen(keys, identity->kem_secret, &harvest, &kem))
        end = take_signing_key(keys + kem.public_bytes, identity->ed25519_seed, &harvest);
    if (end != NULL && list->count > kem.count + 1)
        end = take_signing_key(end, identity->mldsa_seed, &harvest);
    if (end != NULL)
        identity->card =
            card_new(span_of_text(name), kem.suite, SPAN(keys, (size_t)(end - keys)), fault);
    if (identity->card == NULL) {
        identity_clear(identity);
        return false;
    }
    /* No key reveals the seed of its job, even when its scheme falls. */
    struct span seed = SPAN_OF(list->jobs[kem.count]->seed);
    HASH_H(identity->twist1, sizeof identity->twist1, "new-twist1", seed);
    HASH_H(identity->twist2, sizeof identity->twist2, "new-twist2", seed);
    return true;
}

struct span identity_kem_secret(const struct identity *identity)
{
    return SPAN(identity->kem_secret, kem_of(identity->card->suite, false).secret_bytes);
}

size_t identity_store(uint8_t stored[IDENTITY_MAX_STORED_BYTES], const struct identity *identity)
{
    const struct stored_key key = {
        .suite = identity->card->suite,
        .space = identity->space,
        .kem_secret = identity_kem_secret(identity),
        .more =
            {
                [STORED_NAME] = span_of_text(identity->card->name),
                [STORED_SIGNING_KEY] = card_signing_key(identity->card),
                [STORED_ED25519_SEED] = SPAN_OF(identity->ed25519_seed),
                [STORED_MLDSA_SEED] = SPAN_OF(identity->mldsa_seed),
                [STORED_TWIST1] = SPAN_OF(identity->twist1),
                [STORED_TWIST2] = SPAN_OF(identity->twist2),
            },
    };

    return stored_write(stored, &identity_file, &key);
}

bool identity_load(struct identity *identity, struct span stored, struct fault *fault)
{
    uint8_t keys[SUITE_MAX_PUBLIC_BYTES + MAX_SIGNING_KEY_BYTES];
    struct stored_key key;

    memset(identity, 0, sizeof *identity);
    if (!stored_read(&key, &identity_file, stored, fault))
        return false;
    bool fits = key.more[STORED_SIGNING_KEY].size <= MAX_SIGNING_KEY_BYTES;
    for (size_t i = STORED_ED25519_SEED; i < STORED_COUNT; i++)
        fits = fits && key.more[i].size == SIGNING_SEED_BYTES;
    if (!fits)
        return fault_set(fault, FAULT_INVALID,
                         "the identity is damaged: a key has the wrong length");

    struct kem kem = kem_of(key.suite, false);
    kem_public_of_secret(keys, &kem, key.kem_secret);
    uint8_t *end = span_append(keys + kem.public_bytes, key.more[STORED_SIGNING_KEY]);
    identity->card =
        card_new(key.more[STORED_NAME], key.suite, SPAN(keys, (size_t)(end - keys)), fault);
    if (identity->card == NULL)
        return false;
    identity->space = key.space;
    span_append(identity->kem_secret, key.kem_secret);
    span_append(identity->ed25519_seed, key.more[STORED_ED25519_SEED]);
    span_append(identity->mldsa_seed, key.more[STORED_MLDSA_SEED]);
    span_append(identity->twist1, key.more[STORED_TWIST1]);
    span_append(identity->twist2, key.more[STORED_TWIST2]);
    return true;
}

void identity_clear(struct identity *identity)
{
    card_free(identity->card);
    wipe(identity, sizeof *identity);
}
