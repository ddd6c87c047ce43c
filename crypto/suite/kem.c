#include "crypto/suite/kem.h"

#include "crypto/base/ct.h"

struct kem kem_of(struct suite suite, bool one_time)
{
    struct kem kem = {.one_time = one_time};

    for (enum family family = 0; family < SUITE_MAX_COMPONENTS; family++) {
        const struct scheme *component = suite_component(suite, family);

        if (component == NULL)
            continue;
        struct scheme_sizes sizes = scheme_sizes(component, one_time);
        kem.suite.id |= 1U << component->bit;
        kem.components[kem.count] = component;
        kem.sizes[kem.count++] = sizes;
        kem.public_bytes += sizes.public_key;
        kem.secret_bytes += sizes.secret_key;
        kem.ciphertext_bytes += sizes.ciphertext;
        kem.shared_bytes = kem.count == 1 ? sizes.shared : COMPONENT_SHARED_BYTES;
        kem.nike_part.id |= (uint32_t)(sizes.agreed > 0) << component->bit;
        kem.microseconds += component->microseconds;
    }
    return kem;
}

struct kem kem_of_jobs(const struct job_list *list)
{
    struct suite suite = {0};

    for (size_t i = 0; i < list->count; i++) {
        const struct scheme *scheme = list->jobs[i]->kind.scheme;

        if (scheme->operations->family != FAMILY_SIGNATURE)
            suite.id |= 1U << scheme->bit;
    }
    return kem_of(suite, false);
}

struct job_kind kem_job_kind(const struct kem *kem, size_t index, enum job_operation operation,
                             const struct csidh_space *space)
{
    return (struct job_kind){kem->components[index], operation, space, .one_time = kem->one_time,
                             .recurs = kem->recurs};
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
        span_append(secret_key + kem->sizes[i].public_offset, job_span(job, PUBLIC_OUT));
        public_key = span_append(public_key, job_span(job, PUBLIC_OUT));
        secret_key = next_secret;
    }
    return true;
}

void kem_plan_encaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span public_key, bool validated)
{
    for (size_t i = 0; i < kem->count; i++) {
        struct span key = span_take(&public_key, kem->sizes[i].public_key);
        struct job_kind agree = kem_job_kind(kem, i, JOB_AGREE, space);

        if (kem->components[i]->operations->derive == NULL) {
            plan_add(plan, kem_job_kind(kem, i, JOB_ENCAPS, space), NO_SPAN, key);
            continue;
        }
        agree.validated = validated;
        struct job *making_r =
            plan_add(plan, kem_job_kind(kem, i, JOB_KEYGEN, space), NO_SPAN, NO_SPAN);
        struct job *making_z = plan_add(plan, agree, NO_SPAN, key);
        /* Both take the second job's seed, because the recipient's key went into drawing it. */
        if (making_r != NULL && making_z != NULL)
            memcpy(making_r->seed, making_z->seed, JOB_SEED_BYTES);
    }
}

void kem_plan_decaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span secret_key, struct span ciphertext)
{
    for (size_t i = 0; i < kem->count; i++)
        plan_add(plan, kem_job_kind(kem, i, JOB_DECAPS, space),
                 span_take(&secret_key, kem->sizes[i].secret_key),
                 span_take(&ciphertext, kem->sizes[i].ciphertext));
}

/* What the combiner hashes, gathered one component at a time. */
struct combiner_input {
    uint8_t shared[SUITE_MAX_COMPONENTS][COMPONENT_SHARED_BYTES];
    uint8_t ciphertext[SUITE_MAX_CIPHERTEXT_BYTES], public_key[SUITE_MAX_PUBLIC_BYTES];
    uint8_t *ciphertext_end, *public_key_end;
};

static bool gather(struct combiner_input *input, size_t index, struct harvest *harvest,
                   const char *what)
{
    const struct job *job = harvest_next(harvest, what), *first = job;

    if (job != NULL && job->kind.operation == JOB_KEYGEN)
        job = harvest_next(harvest, what); /* The second of an encapsulation's two jobs. */
    if (job == NULL)
        return false;
    input->public_key_end = span_append(input->public_key_end, job_recipient_key(job));
    input->ciphertext_end = span_append(input->ciphertext_end, job_ciphertext(first));
    if (job == first) {
        span_append(input->shared[index], job_span(job, SECRET_OUT));
        return true;
    }
    uint8_t *tag = input->ciphertext_end;
    size_t tag_size = job->kind.scheme->sizes.ciphertext - job_ciphertext(first).size;
    job->kind.scheme->operations->derive(input->shared[index], tag, job_recipient_key(job),
                                         job_ciphertext(first), job_agreed(job));
    input->ciphertext_end += tag_size;
    /* Public: the tag is part of the ciphertext. */
    ct_declassify_bytes(tag, tag_size);
    return true;
}

/* shared = H("combine"; suite name, ss_1, ..., ss_n, ct, pk)[:32], or a lone component's own. */
static void combine(uint8_t *shared, const struct kem *kem, const struct combiner_input *input)
{
    struct suite_name name = suite_name(kem->suite);
    struct span fields[SUITE_MAX_COMPONENTS + 3] = {span_of_text(name.text)};
    size_t count = 1;

    if (kem->count == 1) {
        memcpy(shared, input->shared[0], kem->shared_bytes);
        return;
    }
    for (size_t i = 0; i < kem->count; i++)
        fields[count++] = SPAN(input->shared[i], kem->sizes[i].shared);
    fields[count++] = SPAN(input->ciphertext, kem->ciphertext_bytes);
    fields[count++] = SPAN(input->public_key, kem->public_bytes);
    hash_fields(shared, kem->shared_bytes, NO_SPAN, "combine", fields, count);
}

bool kem_take_shared(uint8_t *ciphertext, uint8_t *shared, struct harvest *harvest,
                     const struct kem *kem, const char *what)
{
    struct combiner_input input;
    bool ok = true;

    input.ciphertext_end = input.ciphertext;
    input.public_key_end = input.public_key;
    for (size_t i = 0; ok && i < kem->count; i++)
        ok = gather(&input, i, harvest, what);
    if (ok)
        combine(shared, kem, &input);
    if (ok && ciphertext != NULL)
        memcpy(ciphertext, input.ciphertext, kem->ciphertext_bytes);
    wipe(input.shared, sizeof input.shared);
    return ok;
}

void kem_public_of_secret(uint8_t *public_key, const struct kem *kem, struct span secret_key)
{
    for (const struct scheme_sizes *sizes = kem->sizes; sizes < kem->sizes + kem->count; sizes++) {
        const uint8_t *secret = span_take(&secret_key, sizes->secret_key).bytes;

        public_key =
            span_append(public_key, SPAN(secret + sizes->public_offset, sizes->public_key));
    }
}

bool kem_check_secret(const struct kem *kem, const struct csidh_space *space,
                      struct span secret_key, struct fault *fault)
{
    if (!fault_unless_size(fault, secret_key.size, kem->secret_bytes, "secret key",
                           suite_name(kem->suite).text))
        return false;
    for (size_t i = 0; i < kem->count; i++) {
        const struct scheme *component = kem->components[i];
        const uint8_t *secret = span_take(&secret_key, kem->sizes[i].secret_key).bytes;

        if (component->operations->check_secret == NULL)
            continue;
        enum crypto_status status = component->operations->check_secret(component, space, secret);
        if (status != CRYPTO_OK)
            return fault_set(fault, FAULT_INVALID, "%s: %s", component->name,
                             crypto_status_text(status));
    }
    return true;
}
