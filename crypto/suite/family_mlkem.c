/* The ML-KEM family. */
#include "crypto/base/ct.h"
#include "crypto/suite/mlkem_cache.h"
#include "crypto/suite/mlkem_keys.h"
#include "crypto/suite/plan.h"

static enum crypto_status encaps(const struct backend *backend, struct job *job,
                                 const uint8_t *coins)
{
    const struct mlkem_set *set = job->kind.scheme->set;
    const uint8_t *public_key = job_bytes(job, PUBLIC_IN);
    const struct mlkem_expanded *kept =
        job->kind.recurs ? mlkem_cache_borrow(backend, set, public_key, false) : NULL;
    enum crypto_status status = mlkem_encaps(backend, set, job_bytes(job, PUBLIC_OUT),
                                             job_bytes(job, SECRET_OUT), public_key, kept, coins);

    mlkem_cache_give_back(kept);
    return status;
}

static enum crypto_status decaps(const struct backend *backend, struct job *job)
{
    const struct mlkem_set *set = job->kind.scheme->set;
    uint8_t *secret_key = job_bytes(job, SECRET_IN);
    uint8_t *public_key = secret_key + MLKEM_PUBLIC_OFFSET(set->rank);
    const struct mlkem_expanded *kept = NULL;

    if (job->kind.recurs) {
        /* Public: it is the secret key's copy of the public key. */
        ct_declassify_bytes(public_key, set->public_bytes);
        kept = mlkem_cache_borrow(backend, set, public_key, true);
    }
    enum crypto_status status = mlkem_decaps(backend, set, job_bytes(job, SECRET_OUT), secret_key,
                                             kept, job_bytes(job, PUBLIC_IN));
    mlkem_cache_give_back(kept);
    return status;
}

static enum crypto_status run(const struct backend *backend, struct job *job)
{
    const struct mlkem_set *set = job->kind.scheme->set;
    enum crypto_status status = CRYPTO_OK;
    uint8_t coins[MLKEM_KEYGEN_COINS];

    if (job->kind.operation == JOB_CHECK)
        return mlkem_check_public(set, job_bytes(job, PUBLIC_IN));
    if (job->kind.operation == JOB_DECAPS)
        return decaps(backend, job);
    job_coins(coins, sizeof coins, job, STREAM_KEY);
    if (job->kind.operation == JOB_KEYGEN)
        mlkem_keygen(backend, set, job_bytes(job, PUBLIC_OUT), job_bytes(job, SECRET_OUT), coins);
    else
        status = encaps(backend, job, coins);
    wipe(coins, sizeof coins);
    return status;
}

static enum crypto_status check_secret(const struct scheme *scheme, const struct csidh_space *space,
                                       const uint8_t *secret_key)
{
    (void)space;
    return mlkem_check_secret(scheme->set, secret_key);
}

const struct scheme_operations mlkem_operations = {
    .family = FAMILY_MLKEM,
    .family_noun = "size of ML-KEM",
    .has_standard_key = true,
    .run = run,
    .stack_bytes = MLKEM_MAX_STACK_BYTES + (16 << 10),
    .check_secret = check_secret,
    .import_public = mlkem_import_public,
    .import_secret = mlkem_import_secret,
};
