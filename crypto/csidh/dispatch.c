/* Picks the engine for a back end and a number of jobs. */
#include "crypto/csidh/engine.h"

/* Stacked lanes take as long whether they are full or not, and a lone job spreads over all four:
 * an action nearly fills them, and a validation fills two. */
#define ACTIONS_THAT_PAY 4
#define VALIDATIONS_THAT_PAY 3

static bool has_lanes(const struct backend *backend, const struct csidh_set *set)
{
    return backend->avx2_lanes && set->engines->stacked != NULL;
}

static const struct csidh_engine *for_one_job(const struct backend *backend,
                                              const struct csidh_set *set)
{
    return has_lanes(backend, set) ? set->engines->spread : set->engines->scalar[backend->scalar];
}

size_t csidh_batch_pays_from(const struct backend *backend, const struct csidh_set *set)
{
    return has_lanes(backend, set) ? ACTIONS_THAT_PAY : BACKEND_MAX_LANES + 1;
}

void csidh_act_batch(const struct backend *backend, const struct csidh_space *space,
                     const struct csidh_action *actions, size_t count)
{
    if (count >= csidh_batch_pays_from(backend, space->set)) {
        space->set->engines->stacked->act(space, actions, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        for_one_job(backend, space->set)->act(space, &actions[i], 1);
}

void csidh_act(uint8_t *result, const struct backend *backend, const struct csidh_space *space,
               const int8_t *key, const uint8_t *curve, const uint8_t seed[CSIDH_SEED_BYTES])
{
    csidh_act_batch(backend, space, &(struct csidh_action){result, key, curve, seed}, 1);
}

void csidh_validate_batch(const struct backend *backend, const struct csidh_set *set,
                          struct csidh_validation *validations, size_t count)
{
    struct csidh_validation *jobs[BACKEND_MAX_LANES];
    size_t job_count = 0;

    for (size_t i = 0; i < count; i++) {
        if (validations[i].size == set->curve_bytes)
            jobs[job_count++] = &validations[i];
        else
            validations[i].status = CRYPTO_WRONG_LENGTH;
    }
    if (has_lanes(backend, set) && job_count >= VALIDATIONS_THAT_PAY) {
        set->engines->stacked->validate(set, jobs, job_count);
        return;
    }
    for (size_t i = 0; i < job_count; i++)
        for_one_job(backend, set)->validate(set, &jobs[i], 1);
}

enum crypto_status csidh_validate(const struct backend *backend, const struct csidh_set *set,
                                  const uint8_t *curve, size_t size,
                                  const uint8_t seed[CSIDH_SEED_BYTES])
{
    struct csidh_validation validation = {.curve = curve, .size = size, .seed = seed};

    csidh_validate_batch(backend, set, &validation, 1);
    return validation.status;
}
