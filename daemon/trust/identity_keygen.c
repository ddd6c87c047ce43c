#include "daemon/trust/identity_keygen.h"

#include <sodium.h>
#include <time.h>
#include <unistd.h>

#include "daemon/trust/host.h"
#include "daemon/util/secret.h"

struct identity_plan identity_plan_for(const struct host *host, struct suite suite,
                                       const struct identity *older)
{
    const struct config *config = host->config;
    struct identity_plan plan = {.suite = suite, .with_mldsa = older && older->card->has_mldsa};
    const struct csidh_space *space;
    struct fault fault;

    if (config->key_space && suite_key_space(&space, suite, config->key_space, &fault))
        plan.key_space = config->key_space;
    else if (older && older->space)
        plan.key_space = older->space->name;
    /* This cannot fail: config_load has checked the text. */
    if (config->sign)
        identity_parse_signing(&plan.with_mldsa, config->sign, &fault);
    return plan;
}

struct pool_task *identity_generate(struct host *host, const struct identity_plan *plan,
                                    pool_jobs_done *done, void *owner, struct error *error)
{
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list jobs = {0};
    struct pool_task *task = NULL;
    struct fault fault;

    randombytes_buf(seed, sizeof seed);
    if (!identity_create_start(&jobs, plan->suite, plan->key_space, plan->with_mldsa, seed, &fault))
        error_from_fault(error, &fault);
    else if (!(task = pool_run_jobs(host->pool, POOL_STARTED, geteuid(), &jobs, done, owner)))
        error_no_memory(error);
    sodium_memzero(seed, sizeof seed);
    return task;
}

struct own_identity *identity_from_jobs(const struct host *host, const struct job_list *jobs,
                                        struct error *error)
{
    struct own_identity *fresh = secret_alloc(sizeof *fresh);
    struct fault fault;

    if (!fresh) {
        error_no_memory(error);
        return NULL;
    }
    fresh->created = (uint64_t)time(NULL);
    if (identity_create_finish(&fresh->keys, host->name, jobs, &fault))
        return fresh;
    error_from_fault(error, &fault);
    own_identity_free(fresh);
    return NULL;
}
