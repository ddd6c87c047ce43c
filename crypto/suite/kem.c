#include "crypto/suite/kem.h"

#include "crypto/base/ct.h"
#include "crypto/mlkem/mlkem.h"

struct job_kind kem_job_kind(const struct kem *kem, size_t index, enum job_operation operation,
                             const struct csidh_space *space)
{
    enum scheme scheme = kem->components[index];

    return (struct job_kind){.scheme = scheme,
                             .operation = operation,
                             .space = space,
                             .one_time = kem->one_time && schemes[scheme].family == FAMILY_SIKE};
}

static struct scheme_sizes sizes_of(const struct kem *kem, size_t index)
{
    return scheme_sizes(kem->components[index], kem->one_time);
}

void kem_plan_keygen(struct plan *plan, const struct kem *kem, const struct csidh_space *space)
{
    for (size_t i = 0; i < kem->count; i++)
        plan_add(plan, kem_job_kind(kem, i, JOB_KEYGEN, space), NO_SPAN, NO_SPAN);
}

bool kem_take_keygen(uint8_t *public_key, uint8_t *secret_key, struct harvest *harvest,
                     const struct kem *kem)
{
    for (size_t i = 0; i < kem->count; i++) {
        const struct job *job = harvest_next(harvest, "a new key");

        if (job == NULL)
            return false;
        uint8_t *next_secret = span_append(secret_key, job_span(job, SECRET_OUT));
        span_append(secret_key + sizes_of(kem, i).public_offset, job_span(job, PUBLIC_OUT));
        public_key = span_append(public_key, job_span(job, PUBLIC_OUT));
        secret_key = next_secret;
    }
    return true;
}

void kem_plan_encaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span public_key, bool validated)
{
    for (size_t i = 0; i < kem->count; i++) {
        struct span key = span_take(&public_key, sizes_of(kem, i).public_key);
        struct job_kind agree = kem_job_kind(kem, i, JOB_AGREE, space);

        if (schemes[kem->components[i]].family != FAMILY_CSIDH) {
            plan_add(plan, kem_job_kind(kem, i, JOB_ENCAPS, space), NO_SPAN, key);
            continue;
        }
        agree.validated = validated;
        struct job *on_e0 =
            plan_add(plan, kem_job_kind(kem, i, JOB_KEYGEN, space), NO_SPAN, NO_SPAN);
        struct job *on_key = plan_add(plan, agree, NO_SPAN, key);
        if (on_e0 != NULL && on_key != NULL)
            memcpy(on_e0->seed, on_key->seed, JOB_SEED_BYTES); /* Which knew the recipient. */
    }
}

void kem_plan_decaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span secret_key, struct span ciphertext)
{
    for (size_t i = 0; i < kem->count; i++) {
        struct scheme_sizes sizes = sizes_of(kem, i);

        plan_add(plan, kem_job_kind(kem, i, JOB_DECAPS, space),
                 span_take(&secret_key, sizes.secret_key),
                 span_take(&ciphertext, sizes.ciphertext));
    }
}

void kem_csidh_derive(uint8_t shared[COMPONENT_SHARED_BYTES], uint8_t tag[CSIDH_TAG_BYTES],
                      struct span public_key, struct span r, struct span z)
{
    uint8_t digest[HASH_BYTES];

    HASH_H(digest, sizeof digest, "kem-csidh", public_key, r, z);
    memcpy(shared, digest, COMPONENT_SHARED_BYTES);
    memcpy(tag, digest + COMPONENT_SHARED_BYTES, CSIDH_TAG_BYTES);
    wipe(digest, sizeof digest);
}

/* What the combiner hashes, gathered one component at a time. */
struct gathered {
    uint8_t shared[SUITE_MAX_COMPONENTS][COMPONENT_SHARED_BYTES];
    uint8_t ciphertext[SUITE_MAX_CIPHERTEXT_BYTES], public_key[SUITE_MAX_PUBLIC_BYTES];
};

/* Where the next component's results go. */
struct component_slots {
    uint8_t *shared, *ciphertext, *public_key;
};

static bool gather_component(struct component_slots slots, struct harvest *harvest,
                             struct scheme_sizes sizes, const char *what)
{
    const struct job *job = harvest_next(harvest, what), *agreed;

    if (job == NULL)
        return false;
    if (job->kind.operation == JOB_KEYGEN) {
        if ((agreed = harvest_next(harvest, what)) == NULL)
            return false;
        uint8_t *tag = span_append(slots.ciphertext, job_span(job, PUBLIC_OUT));
        span_append(slots.public_key, job_span(agreed, PUBLIC_IN));
        kem_csidh_derive(slots.shared, tag, job_span(agreed, PUBLIC_IN), job_span(job, PUBLIC_OUT),
                         job_agreed(agreed));
        /* Public: the tag is part of the ciphertext. */
        ct_declassify_bytes(tag, CSIDH_TAG_BYTES);
        return true;
    }
    span_append(slots.shared, job_span(job, SECRET_OUT));
    if (job->kind.operation == JOB_ENCAPS) {
        span_append(slots.ciphertext, job_span(job, PUBLIC_OUT));
        span_append(slots.public_key, job_span(job, PUBLIC_IN));
    } else {
        span_append(slots.ciphertext, job_span(job, PUBLIC_IN));
        memcpy(slots.public_key, job_span(job, SECRET_IN).bytes + sizes.public_offset,
               sizes.public_key);
    }
    return true;
}

/* shared = H("combine"; suite name, ss_1, ..., ss_n, ct, pk)[:32], or a lone component's own. */
static void combine(uint8_t *shared, const struct kem *kem, const struct gathered *gathered)
{
    struct suite_name name = suite_name(kem->suite);
    struct span fields[SUITE_MAX_COMPONENTS + 3] = {span_of_text(name.text)};
    size_t count = 1;

    if (kem->count == 1) {
        memcpy(shared, gathered->shared[0], kem->shared_bytes);
        return;
    }
    for (size_t i = 0; i < kem->count; i++)
        fields[count++] = SPAN(gathered->shared[i], sizes_of(kem, i).shared);
    fields[count++] = SPAN(gathered->ciphertext, kem->ciphertext_bytes);
    fields[count++] = SPAN(gathered->public_key, kem->public_bytes);
    hash_fields(shared, kem->shared_bytes, NO_SPAN, "combine", fields, count);
}

/* Both directions end alike; a decapsulation has no use for the ciphertext. */
static bool take_shared(uint8_t *ciphertext, uint8_t *shared, struct harvest *harvest,
                        const struct kem *kem, const char *what)
{
    struct gathered gathered;
    struct component_slots slots = {NULL, gathered.ciphertext, gathered.public_key};
    bool ok = true;

    for (size_t i = 0; ok && i < kem->count; i++) {
        struct scheme_sizes sizes = sizes_of(kem, i);

        slots.shared = gathered.shared[i];
        ok = gather_component(slots, harvest, sizes, what);
        slots.ciphertext += sizes.ciphertext;
        slots.public_key += sizes.public_key;
    }
    if (ok)
        combine(shared, kem, &gathered);
    if (ok && ciphertext != NULL)
        memcpy(ciphertext, gathered.ciphertext, kem->ciphertext_bytes);
    wipe(gathered.shared, sizeof gathered.shared);
    return ok;
}

bool kem_take_encaps(uint8_t *ciphertext, uint8_t *shared, struct harvest *harvest,
                     const struct kem *kem, const char *what)
{
    return take_shared(ciphertext, shared, harvest, kem, what);
}

bool kem_take_decaps(uint8_t *shared, struct harvest *harvest, const struct kem *kem,
                     const char *what)
{
    return take_shared(NULL, shared, harvest, kem, what);
}

void kem_public_of_secret(uint8_t *public_key, const struct kem *kem, struct span secret_key)
{
    for (size_t i = 0; i < kem->count; i++) {
        struct scheme_sizes sizes = sizes_of(kem, i);
        const uint8_t *secret = span_take(&secret_key, sizes.secret_key).bytes;

        public_key = span_append(public_key, SPAN(secret + sizes.public_offset, sizes.public_key));
    }
}

static enum crypto_status check_component(const struct scheme_facts *facts,
                                          const struct csidh_space *space, const uint8_t *secret)
{
    switch (facts->family) {
    case FAMILY_CSIDH:
        return csidh_key_check(space, (const int8_t *)secret, facts->csidh->key_bytes);
    case FAMILY_MLKEM:
        return mlkem_check_secret(secret);
    case FAMILY_SIKE:
        return sike_check_secret(facts->sike, secret);
    default:
        return CRYPTO_OK;
    }
}

bool kem_check_secret(const struct kem *kem, const struct csidh_space *space,
                      struct span secret_key, struct fault *fault)
{
    if (secret_key.size != kem->secret_bytes)
        return fault_set(fault, FAULT_INVALID,
                         "the secret key has %zu bytes, but one of %s has %zu", secret_key.size,
                         suite_name(kem->suite).text, kem->secret_bytes);
    for (size_t i = 0; i < kem->count; i++) {
        const struct scheme_facts *facts = &schemes[kem->components[i]];
        const uint8_t *secret = span_take(&secret_key, sizes_of(kem, i).secret_key).bytes;
        enum crypto_status status = check_component(facts, space, secret);

        if (status != CRYPTO_OK)
            return fault_set(fault, FAULT_INVALID, "%s: %s", facts->name,
                             crypto_status_text(status));
    }
    return true;
}
