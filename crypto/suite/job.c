#include "crypto/suite/job.h"

#include "crypto/suite/plan.h"
#include "crypto/suite/secret_heap.h"

void job_free(struct job *job)
{
    if (job != NULL)
        secret_heap.release(job, sizeof *job + job->offsets[JOB_PARTS]);
}

void job_list_clear(struct job_list *list)
{
    while (list->count > 0)
        job_free(list->jobs[--list->count]);
}

bool job_is_done(const struct job *job)
{
    return job->done;
}

static bool is_csidh(const struct job *job)
{
    return schemes[job->kind.scheme].family == FAMILY_CSIDH;
}

uint32_t job_likeness(const struct job *job)
{
    struct job_kind kind = job->kind;
    uint32_t variant = is_csidh(job) ? (uint32_t)(kind.space - kind.space->set->spaces)
                                     : 2 * (uint32_t)kind.operation + kind.one_time;

    return variant << 8 | (kind.scheme + 1);
}

size_t job_batch_pays_from(const struct backend *backend, const struct job *job)
{
    const struct scheme_facts *facts = &schemes[job->kind.scheme];

    if (facts->family == FAMILY_CSIDH)
        return csidh_batch_pays_from(backend, facts->csidh);
    if (facts->family == FAMILY_SIKE && job->kind.operation != JOB_CHECK)
        return sike_batch_pays_from(backend, facts->sike);
    return BACKEND_MAX_LANES + 1;
}

uint32_t job_cost_microseconds(const struct job *job)
{
    static const uint32_t halves_of_ctidh[] = {
        [CSIDH_CTIDH] = 2, [CSIDH_MCR] = 6, [CSIDH_OAYT] = 4, [CSIDH_DUMMY_FREE] = 7};
    uint32_t typical = schemes[job->kind.scheme].microseconds;

    if (job->kind.operation == JOB_CHECK)
        return schemes[SCHEME_ED25519].microseconds;
    return is_csidh(job) ? typical / 2 * halves_of_ctidh[job->kind.space->method] : typical;
}

bool job_is_action(const struct job *job)
{
    /* A wrong tag shows only after the action; every other refusal comes before it. */
    return is_csidh(job) && (job->status == CRYPTO_OK || job->status == CRYPTO_WRONG_TAG);
}

bool job_validates(const struct job *job)
{
    return is_csidh(job) && !job->kind.validated && job_span(job, PUBLIC_IN).size > 0;
}

void job_list_run(const struct backend *backend, struct job_list *list)
{
    for (size_t first = 0; first < list->count; first++) {
        struct job *batch[BACKEND_MAX_LANES];
        size_t count = 0;

        if (list->jobs[first]->done)
            continue;
        for (size_t i = first; i < list->count && count < BACKEND_MAX_LANES; i++) {
            if (!list->jobs[i]->done &&
                job_likeness(list->jobs[i]) == job_likeness(list->jobs[first]))
                batch[count++] = list->jobs[i];
        }
        job_run(backend, batch, count);
    }
}

/* Whether this is the second action of an encapsulation, whose key is that of the job before. */
static bool shares_previous_key(const struct job *job)
{
    return job->kind.operation == JOB_AGREE && job_span(job, SECRET_IN).size == 0;
}

void job_list_draw_stock(struct job_list *list, struct job *(*take)(void *user, uint32_t likeness),
                         void *user)
{
    for (size_t i = 0; i < list->count; i++) {
        struct job *ready =
            list->jobs[i]->replaceable ? take(user, job_likeness(list->jobs[i])) : NULL;

        if (ready == NULL)
            continue;
        job_free(list->jobs[i]);
        list->jobs[i] = ready;
        if (i + 1 < list->count && shares_previous_key(list->jobs[i + 1]))
            memcpy(list->jobs[i + 1]->seed, ready->seed, JOB_SEED_BYTES);
    }
}
