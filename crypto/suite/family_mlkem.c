/* The ML-KEM family, on whichever provider the build has. */
#include "crypto/base/ct.h"
#include "crypto/suite/mlkem_keys.h"
#include "crypto/suite/plan.h"

static enum crypto_status run(struct job *job)
{
    const struct mlkem_set *set = job->kind.scheme->set;
    uint8_t *public_out = job_bytes(job, PUBLIC_OUT), *secret_out = job_bytes(job, SECRET_OUT);
    const uint8_t *public_in = job_bytes(job, PUBLIC_IN);
    uint8_t coins[MLKEM_KEYGEN_COINS];

    if (job->kind.operation == JOB_CHECK)
        return set->check_public(public_in);
    if (job->kind.operation == JOB_DECAPS)
        return provider_mlkem_decaps(secret_out, set, job_bytes(job, SECRET_IN), public_in);
    job_coins(coins, sizeof coins, job, STREAM_KEY);
    enum crypto_status status =
        job->kind.operation == JOB_KEYGEN
            ? provider_mlkem_keygen(public_out, secret_out, set, coins)
            : provider_mlkem_encaps(public_out, secret_out, set, public_in, coins);
    wipe(coins, sizeof coins);
    return status;
}

static enum crypto_status check_secret(const struct scheme *scheme, const struct csidh_space *space,
                                       const uint8_t *secret_key)
{
    const struct mlkem_set *set = scheme->set;

    (void)space;
    return set->check_secret(secret_key);
}

const struct scheme_operations mlkem_operations = {
    .family = FAMILY_MLKEM,
    .family_noun = "size of ML-KEM",
    .has_standard_key = true,
    .run = run,
    .stack_bytes = 96 << 10,
    .check_secret = check_secret,
    .import_public = mlkem_import_public,
    .import_secret = mlkem_import_secret,
};
