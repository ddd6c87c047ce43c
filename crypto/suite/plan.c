#include "crypto/suite/plan.h"

#include "crypto/suite/secret_heap.h"

#define CHECK_MICROSECONDS 70 /* Of the slowest JOB_CHECK, which is Ed25519's. */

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

static void set_offsets(uint32_t offsets[JOB_PARTS + 1], struct job_kind kind, size_t secret_in,
                        size_t public_in)
{
    struct scheme_sizes sizes = scheme_sizes(kind.scheme, kind.one_time);
    const size_t outputs[][2] = {
        [JOB_KEYGEN] = {sizes.secret_key, sizes.public_key},
        [JOB_ENCAPS] = {sizes.shared, sizes.ciphertext},
        [JOB_DECAPS] = {sizes.shared, 0},
        [JOB_AGREE] = {sizes.public_offset + sizes.agreed, 0},
        [JOB_CHECK] = {0, 0},
        [JOB_SIGN] = {0, sizes.ciphertext},
        [JOB_VERIFY] = {0, 0},
    };
    const size_t parts[JOB_PARTS] = {secret_in, public_in, outputs[kind.operation][0],
                                     outputs[kind.operation][1]};

    offsets[0] = 0;
    for (size_t i = 0; i < JOB_PARTS; i++)
        offsets[i + 1] = (uint32_t)(offsets[i] + parts[i]);
}

/* The label under which the job draws its seed, or NULL if it needs none. */
static const char *seed_label(struct job_kind kind)
{
    if (kind.operation == JOB_VERIFY)
        return NULL;
    if (kind.operation == JOB_KEYGEN)
        return "keygen";
    return kind.operation == JOB_ENCAPS ? "encaps" : kind.scheme->operations->seed_label;
}

struct job *plan_add(struct plan *plan, struct job_kind kind, struct span secret_in,
                     struct span public_in)
{
    uint32_t offsets[JOB_PARTS + 1];
    const char *label = seed_label(kind);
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
    if (label != NULL)
        plan->source.draw(job->seed, &plan->source, kind.scheme->name, label, public_in);
    job->variant = (uint8_t)(2 * kind.operation + kind.one_time);
    job->microseconds =
        kind.operation == JOB_CHECK ? CHECK_MICROSECONDS : kind.scheme->microseconds;
    if (kind.scheme->operations->describe != NULL)
        kind.scheme->operations->describe(job);
    job->replaceable = plan->may_use_stock && job_kind_is_worth_making_ahead(kind);
    plan->list->jobs[plan->list->count++] = job;
    return job;
}

bool job_kind_is_worth_making_ahead(struct job_kind kind)
{
    return kind.operation == JOB_KEYGEN && kind.scheme->operations->is_slow;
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
    const char *name = job->kind.scheme->name;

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
