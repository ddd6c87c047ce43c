#include "crypto/suite/signatures.h"

#include <sodium.h>

#include "crypto/base/ct.h"
#include "crypto/suite/plan.h"

static enum crypto_status ed25519_run(const struct backend *backend, struct job *job)
{
    uint8_t expanded[crypto_sign_SECRETKEYBYTES], public_key[ED25519_PUBLIC_BYTES];
    struct span input = job_span(job, PUBLIC_IN);

    (void)backend;
    if (job->kind.operation == JOB_CHECK)
        return crypto_core_ed25519_is_valid_point(input.bytes) ? CRYPTO_OK : CRYPTO_DEGENERATE_KEY;
    if (job->kind.operation == JOB_VERIFY) {
        const uint8_t *key = span_take(&input, ED25519_PUBLIC_BYTES).bytes;
        const uint8_t *signature = span_take(&input, ED25519_SIGNATURE_BYTES).bytes;
        int refused = crypto_sign_verify_detached(signature, input.bytes, input.size, key);

        return refused ? CRYPTO_WRONG_TAG : CRYPTO_OK;
    }
    if (job->kind.operation == JOB_KEYGEN) {
        job_coins(job_bytes(job, SECRET_OUT), SIGNING_SEED_BYTES, job, STREAM_KEY);
        crypto_sign_seed_keypair(job_bytes(job, PUBLIC_OUT), expanded, job_bytes(job, SECRET_OUT));
    } else {
        crypto_sign_seed_keypair(public_key, expanded, job_bytes(job, SECRET_IN));
        crypto_sign_detached(job_bytes(job, PUBLIC_OUT), NULL, input.bytes, input.size, expanded);
    }
    wipe(expanded, sizeof expanded);
    return CRYPTO_OK;
}

static enum crypto_status mldsa_run(const struct backend *backend, struct job *job)
{
    struct span input = job_span(job, PUBLIC_IN);

    (void)backend;
    if (provider_mldsa == NULL)
        return CRYPTO_PROVIDER_FAILED;
    if (job->kind.operation == JOB_VERIFY) {
        const uint8_t *key = span_take(&input, MLDSA_PUBLIC_BYTES).bytes;
        const uint8_t *signature = span_take(&input, MLDSA_SIGNATURE_BYTES).bytes;

        return provider_mldsa->verify(signature, key, input);
    }
    if (job->kind.operation == JOB_SIGN)
        return provider_mldsa->sign(job_bytes(job, PUBLIC_OUT), job_bytes(job, SECRET_IN), input,
                                    job->seed);
    job_coins(job_bytes(job, SECRET_OUT), SIGNING_SEED_BYTES, job, STREAM_KEY);
    return provider_mldsa->make_public(job_bytes(job, PUBLIC_OUT), job_bytes(job, SECRET_OUT));
}

static const struct scheme_operations ed25519_operations = {
    FAMILY_SIGNATURE, .stack_bytes = 32 << 10, .run = ed25519_run};
static const struct scheme_operations mldsa_operations = {FAMILY_SIGNATURE, .seed_label = "sign",
                                                          .run = mldsa_run};

/* These bits are never sent. They serve schemes_parse and job_likeness. */
const struct scheme signature_schemes[SIGNATURE_SCHEMES] = {
    {"ed25519",
     ED25519,
     {ED25519_PUBLIC_BYTES, SIGNING_SEED_BYTES, .ciphertext = ED25519_SIGNATURE_BYTES},
     STANDING_CLASSICAL,
     70,
     &ed25519_operations,
     NULL},
    {"mldsa65",
     MLDSA65,
     {MLDSA_PUBLIC_BYTES, SIGNING_SEED_BYTES, .ciphertext = MLDSA_SIGNATURE_BYTES},
     STANDING_STANDARD,
     700,
     &mldsa_operations,
     NULL},
};
