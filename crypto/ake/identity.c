#include "crypto/ake/identity.h"

#include "crypto/base/ct.h"
#include "crypto/suite/kem.h"

/* The fields that a stored identity has after its KEM secret key. */
enum {
    STORED_NAME,
    STORED_SIGNING_KEY,
    STORED_SEEDS,
    STORED_COUNT = STORED_SEEDS + IDENTITY_SEEDS
};

_Static_assert(STORED_COUNT <= STORED_MAX_MORE, "struct stored_key has room for the fields");

static const struct stored_format identity_file = {"isokexID", "identity", STORED_COUNT};

bool mldsa_require(const char *what, struct fault *fault)
{
    return provider_mldsa != NULL || fault_set(fault, FAULT_UNSUPPORTED,
                                               "%s needs ML-DSA-65, which this build lacks; build "
                                               "isokex with libcrypto 3.5 or later",
                                               what);
}

bool identity_parse_signing(bool *with_mldsa, const char *text, struct fault *fault)
{
    uint32_t bits;

    if (!schemes_parse(&bits, span_of_text(text), signature_schemes, SIGNATURE_SCHEMES,
                       "signature scheme", fault))
        return false;
    *with_mldsa = bits >> MLDSA65 & 1;
    return (bits >> ED25519 & 1) ||
           fault_set(fault, FAULT_INVALID, "ML-DSA signs only beside Ed25519: use ed25519+mldsa65");
}

bool identity_create_start(struct job_list *list, struct suite suite, const char *key_space,
                           bool with_mldsa, const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(suite, false);
    const struct csidh_space *space;

    if (!suite_key_space(&space, suite, key_space, fault) ||
        (with_mldsa && !mldsa_require("the new identity", fault)))
        return false;
    kem_plan_keygen(&plan, &kem, space);
    for (size_t i = 0; i < SIGNATURE_COUNT(with_mldsa); i++)
        plan_add(&plan, (struct job_kind){&signature_schemes[i], .operation = JOB_KEYGEN}, NO_SPAN,
                 NO_SPAN);
    return plan_end(&plan, fault);
}

bool identity_create_finish(struct identity *identity, const char *name,
                            const struct job_list *list, struct fault *fault)
{
    struct harvest harvest = {list->jobs, FAULT_INVALID, fault};
    struct kem kem = kem_of_jobs(list);
    uint8_t keys[CARD_MAX_KEYS_BYTES], *end = keys + kem.public_bytes;

    *identity = (struct identity){.space = list->jobs[0]->kind.space};
    bool ok = kem_take_keygen(keys, identity->kem_secret, &harvest, &kem);
    for (size_t i = 0; ok && kem.count + i < list->count; i++) {
        const struct job *job = harvest_next(&harvest, "a new key");

        ok = job != NULL;
        if (ok) {
            span_append(identity->seeds[i], job_span(job, SECRET_OUT));
            end = span_append(end, job_span(job, PUBLIC_OUT));
        }
    }
    if (ok)
        identity->card =
            card_new(span_of_text(name), kem.suite, SPAN(keys, (size_t)(end - keys)), fault);
    if (identity->card == NULL) {
        identity_clear(identity);
        return false;
    }
    /* The Ed25519 job's seed stays secret even if Ed25519 is broken, since the key is its hash. */
    struct span seed = SPAN_OF(list->jobs[kem.count]->seed);
    HASH_H(identity->seeds[TWIST1], SIGNING_SEED_BYTES, "new-twist1", seed);
    HASH_H(identity->seeds[TWIST2], SIGNING_SEED_BYTES, "new-twist2", seed);
    return true;
}

struct span identity_kem_secret(const struct identity *identity)
{
    return SPAN(identity->kem_secret, kem_of(identity->card->suite, false).secret_bytes);
}

size_t identity_store(uint8_t stored[IDENTITY_MAX_STORED_BYTES], const struct identity *identity)
{
    struct stored_key key = {
        identity->card->suite, identity->space, identity_kem_secret(identity), {NO_SPAN}};

    key.more[STORED_NAME] = span_of_text(identity->card->name);
    key.more[STORED_SIGNING_KEY] = card_signing_key(identity->card);
    for (size_t i = 0; i < IDENTITY_SEEDS; i++)
        key.more[STORED_SEEDS + i] = SPAN_OF(identity->seeds[i]);
    return stored_write(stored, &identity_file, &key);
}

bool identity_load(struct identity *identity, struct span stored, struct fault *fault)
{
    uint8_t keys[CARD_MAX_KEYS_BYTES];
    struct stored_key key;

    memset(identity, 0, sizeof *identity);
    if (!stored_read(&key, &identity_file, stored, fault))
        return false;
    bool fits = key.more[STORED_SIGNING_KEY].size <= SIGNING_MAX_PUBLIC_BYTES;
    for (size_t i = STORED_SEEDS; i < STORED_COUNT; i++)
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
    for (size_t i = 0; i < IDENTITY_SEEDS; i++)
        span_append(identity->seeds[i], key.more[STORED_SEEDS + i]);
    return true;
}

void identity_clear(struct identity *identity)
{
    card_free(identity->card);
    wipe(identity, sizeof *identity);
}
