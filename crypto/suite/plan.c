#include "crypto/suite/plan.h"

#include "crypto/suite/secret_heap.h"

struct span job_agreed(const struct job *job)
{
    struct span output = job_span(job, SECRET_OUT);

    span_take(&output, scheme_sizes(job->kind.scheme, false).public_offset);
    return output;
}

struct plan plan_begin(struct job_list *list, struct seed_source source)
{
    list->count = 0;
    return (struct plan){.list = list, .source = source};
}

static void draw_from_seed(uint8_t seed[JOB_SEED_BYTES], const struct seed_source *source,
                           const char *component, const char *operation, struct span recipient)
{
    (void)recipient;
    HASH_F(seed, JOB_SEED_BYTES, SPAN(source->secret, JOB_SEED_BYTES), "coins",
           span_of_text(component), span_of_text(operation));
}

struct plan plan_begin_seeded(struct job_list *list, const uint8_t seed[JOB_SEED_BYTES])
{
    return plan_begin(list, (struct seed_source){.draw = draw_from_seed, .secret = seed});
}

static void set_offsets(uint16_t offsets[JOB_PARTS + 1], struct job_kind kind, size_t secret_in,
                        size_t public_in)
{
    struct scheme_sizes sizes = scheme_sizes(kind.scheme, kind.one_time);
    const size_t outputs[][2] = {
        [JOB_KEYGEN] = {sizes.secret_key, sizes.public_key},
        [JOB_ENCAPS] = {sizes.shared, sizes.ciphertext},
        [JOB_DECAPS] = {sizes.shared, 0},
        [JOB_AGREE] = {sizes.secret_key, 0},
        [JOB_CHECK] = {0, 0},
        [JOB_SIGN] = {0, sizes.ciphertext},
        [JOB_VERIFY] = {0, 0},
    };
    const size_t parts[JOB_PARTS] = {secret_in, public_in, outputs[kind.operation][0],
                                     outputs[kind.operation][1]};

    offsets[0] = 0;
    for (size_t i = 0; i < JOB_PARTS; i++)
        offsets[i + 1] = (uint16_t)(offsets[i] + parts[i]);
}

/* The name under which the job draws its seed, or NULL if it needs none. */
static const char *use_of_coins(struct job_kind kind)
{
    enum family family = schemes[kind.scheme].family;

    if (kind.operation == JOB_KEYGEN)
        return "keygen";
    if (kind.operation == JOB_ENCAPS)
        return "encaps";
    if (kind.operation == JOB_SIGN && family == FAMILY_MLDSA)
        return "sign";
    return family == FAMILY_CSIDH ? "act" : NULL;
}

struct job *plan_add(struct plan *plan, struct job_kind kind, struct span secret_in,
                     struct span public_in)
{
    uint16_t offsets[JOB_PARTS + 1];
    const char *use = use_of_coins(kind);
    struct job *job = NULL;

    set_offsets(offsets, kind, secret_in.size, public_in.size);
    if (!plan->failed && plan->list->count < JOB_LIST_MAX)
        job = secret_heap.allocate(sizeof *job + offsets[JOB_PARTS]);
    if (job == NULL) {
        plan->failed = true;
        return NULL;
    }
    job->kind = kind;
    memcpy(job->offsets, offsets, sizeof offsets);
    span_append(job_bytes(job, SECRET_IN), secret_in);
    span_append(job_bytes(job, PUBLIC_IN), public_in);
    if (use != NULL)
        plan->source.draw(job->seed, &plan->source, schemes[kind.scheme].name, use, public_in);
    job->replaceable = plan->may_use_stock && job_kind_is_worth_making_ahead(kind);
    plan->list->jobs[plan->list->count++] = job;
    return job;
}

bool job_kind_is_worth_making_ahead(struct job_kind kind)
{
    enum family family = schemes[kind.scheme].family;

    return kind.operation == JOB_KEYGEN && (family == FAMILY_CSIDH || family == FAMILY_SIKE);
}

bool plan_end(struct plan *plan, struct fault *fault)
{
    if (!plan->failed)
        return true;
    job_list_clear(plan->list);
    return fault_no_memory(fault);
}

const struct job *harvest_next(struct harvest *harvest, const char *what)
{
    const struct job *job = *harvest->next++;
    const char *name = schemes[job->kind.scheme].name;

    if (!job->done)
        fault_set(harvest->fault, FAULT_OUT_OF_SEQUENCE, "a %s job was never run", name);
    else if (job->status == CRYPTO_OK)
        return job;
    else if (job->status == CRYPTO_PROVIDER_FAILED)
        fault_set(harvest->fault, FAULT_UNSUPPORTED, "libcrypto failed in %s", name);
    else if (job->kind.operation == JOB_VERIFY)
        fault_set(harvest->fault, FAULT_AUTHENTICATION, "%s has a wrong %s signature", what, name);
    else if (job->status == CRYPTO_DAMAGED_SECRET_KEY)
        fault_set(harvest->fault, FAULT_INVALID, "the %s secret key is damaged", name);
    else
        fault_set(harvest->fault, harvest->code, "%s is refused in its %s part: %s", what, name,
                  crypto_status_text(job->status));
    return NULL;
}

struct suite job_list_suite(const struct job_list *list, const struct csidh_space **space)
{
    struct suite suite = {0};

    *space = NULL;
    for (size_t i = 0; i < list->count; i++) {
        struct job_kind kind = list->jobs[i]->kind;

        if (kind.scheme <= SCHEME_SIKEP751)
            suite.id |= 1U << kind.scheme;
        if (schemes[kind.scheme].family == FAMILY_CSIDH)
            *space = kind.space;
    }
    return suite;
}
