/* The classical family: Diffie-Hellman on an elliptic curve, made into a KEM. */
#include <sodium.h>

#include "crypto/base/ct.h"
#include "crypto/suite/plan.h"

#define X25519_BYTES crypto_scalarmult_BYTES

static enum crypto_status x25519_run(const struct backend *backend, struct job *job)
{
    enum job_operation operation = job->kind.operation;
    uint8_t fresh[X25519_BYTES] = {0}, z[X25519_BYTES] = {0};
    /* Any scalar serves for a check. */
    const uint8_t *secret = operation == JOB_CHECK ? fresh : job_bytes(job, SECRET_IN);
    int refused = 0;

    (void)backend;
    if (operation == JOB_KEYGEN || operation == JOB_ENCAPS) {
        job_coins(fresh, sizeof fresh, job, STREAM_KEY);
        crypto_scalarmult_base(job_bytes(job, PUBLIC_OUT), fresh);
        secret = fresh;
    }
    if (operation != JOB_KEYGEN) {
        refused = crypto_scalarmult(z, secret, job_bytes(job, PUBLIC_IN));
        /* Public: Z is zero exactly when the point has small order, whatever the scalar. */
        ct_declassify_bytes(&refused, sizeof refused);
    }
    if (operation == JOB_KEYGEN || operation == JOB_AGREE)
        span_append(span_append(job_bytes(job, SECRET_OUT), SPAN(secret, X25519_BYTES)),
                    SPAN_OF(z));
    else if (operation != JOB_CHECK)
        job_hash_agreement(job, "kem-x25519", SPAN_OF(z));
    wipe(fresh, sizeof fresh);
    wipe(z, sizeof z);
    return refused ? CRYPTO_DEGENERATE_KEY : CRYPTO_OK;
}

const struct scheme_operations x25519_operations = {
    .family = FAMILY_CLASSICAL,
    .family_noun = "classical component",
    .weakness = "X25519 falls to a quantum computer",
    .stack_bytes = 32 << 10,
    .run = x25519_run,
};
