/* What a worker does with a job: the one place that calls the schemes. */
#include <sodium.h>

#include "crypto/base/ct.h"
#include "crypto/base/keccak.h"
#include "crypto/suite/kem.h"
#include "crypto/suite/provider.h"

/* Independent streams from a job's seed. The two actions of an encapsulation share only the first:
 * what an action reveals is independent of its key only while its coins are its own. */
enum stream {
    STREAM_KEY,
    STREAM_VALIDATION,
    STREAM_ACTION_ON_E0,
    STREAM_ACTION_ON_PEER,
};

static void expand(uint8_t *coins, size_t size, const struct job *job, enum stream stream)
{
    const uint8_t suffix = (uint8_t)stream;

    keccak_hash(coins, size, SHAKE256, job->seed, sizeof job->seed, &suffix, 1);
}

/* The recipient's public key: given to an encapsulation, and inside a secret key otherwise. */
static struct span recipient_key(const struct job *job)
{
    struct scheme_sizes sizes = scheme_sizes(job->kind.scheme, job->kind.one_time);

    if (job->kind.operation == JOB_ENCAPS)
        return job_span(job, PUBLIC_IN);
    return SPAN(job_span(job, SECRET_IN).bytes + sizes.public_offset, sizes.public_key);
}

/* shared = H(label; pk, ct, z)[:32] */
static void hash_agreement(struct job *job, const char *label, struct span z)
{
    struct span ciphertext =
        job_span(job, job->kind.operation == JOB_ENCAPS ? PUBLIC_OUT : PUBLIC_IN);

    HASH_H(job_bytes(job, SECRET_OUT), COMPONENT_SHARED_BYTES, label, recipient_key(job),
           ciphertext, z);
}

static enum crypto_status x25519_agree(uint8_t z[X25519_BYTES], const uint8_t *scalar,
                                       const uint8_t *point)
{
    int refused = crypto_scalarmult(z, scalar, point);

    /* Public: Z is zero exactly when the point has small order, whatever the scalar. */
    ct_declassify_bytes(&refused, sizeof refused);
    return refused ? CRYPTO_DEGENERATE_KEY : CRYPTO_OK;
}

static enum crypto_status run_x25519(struct job *job)
{
    enum job_operation operation = job->kind.operation;
    const uint8_t *secret = job_bytes(job, SECRET_IN);
    enum crypto_status status = CRYPTO_OK;
    uint8_t fresh[X25519_BYTES], z[X25519_BYTES] = {0};

    if (operation == JOB_KEYGEN || operation == JOB_ENCAPS) {
        expand(fresh, sizeof fresh, job, STREAM_KEY);
        crypto_scalarmult_base(job_bytes(job, PUBLIC_OUT), fresh);
        secret = fresh;
    }
    if (operation != JOB_KEYGEN)
        status = x25519_agree(z, secret, job_bytes(job, PUBLIC_IN));
    if (operation == JOB_KEYGEN || operation == JOB_AGREE)
        span_append(span_append(job_bytes(job, SECRET_OUT), SPAN(secret, X25519_BYTES)),
                    SPAN_OF(z));
    else
        hash_agreement(job, "kem-x25519", SPAN_OF(z));
    wipe(fresh, sizeof fresh);
    wipe(z, sizeof z);
    return status;
}

static enum crypto_status run_mlkem(struct job *job)
{
    uint8_t *public_out = job_bytes(job, PUBLIC_OUT), *secret_out = job_bytes(job, SECRET_OUT);
    const uint8_t *public_in = job_bytes(job, PUBLIC_IN);
    uint8_t coins[MLKEM_KEYGEN_COINS];

    if (job->kind.operation == JOB_CHECK)
        return mlkem_check_public(public_in);
    if (job->kind.operation == JOB_DECAPS)
        return provider_mlkem_decaps(secret_out, job_bytes(job, SECRET_IN), public_in);
    expand(coins, sizeof coins, job, STREAM_KEY);
    enum crypto_status status =
        job->kind.operation == JOB_KEYGEN
            ? provider_mlkem_keygen(public_out, secret_out, coins)
            : provider_mlkem_encaps(public_out, secret_out, public_in, coins);
    wipe(coins, sizeof coins);
    return status;
}

static enum crypto_status run_verify(const struct job *job)
{
    struct scheme_sizes sizes = scheme_sizes(job->kind.scheme, false);
    struct span message = job_span(job, PUBLIC_IN);
    const uint8_t *key = span_take(&message, sizes.public_key).bytes;
    const uint8_t *signature = span_take(&message, sizes.ciphertext).bytes;

    if (job->kind.scheme == SCHEME_MLDSA65)
        return provider_mldsa_verify(signature, key, message);
    return crypto_sign_verify_detached(signature, message.bytes, message.size, key) == 0
               ? CRYPTO_OK
               : CRYPTO_WRONG_TAG;
}

static enum crypto_status run_ed25519(struct job *job)
{
    uint8_t expanded[crypto_sign_SECRETKEYBYTES], public_key[ED25519_PUBLIC_BYTES];
    struct span input = job_span(job, PUBLIC_IN);

    if (job->kind.operation == JOB_CHECK)
        return crypto_core_ed25519_is_valid_point(input.bytes) ? CRYPTO_OK : CRYPTO_DEGENERATE_KEY;
    if (job->kind.operation == JOB_KEYGEN) {
        expand(job_bytes(job, SECRET_OUT), SIGNING_SEED_BYTES, job, STREAM_KEY);
        crypto_sign_seed_keypair(job_bytes(job, PUBLIC_OUT), expanded, job_bytes(job, SECRET_OUT));
    } else {
        crypto_sign_seed_keypair(public_key, expanded, job_bytes(job, SECRET_IN));
        crypto_sign_detached(job_bytes(job, PUBLIC_OUT), NULL, input.bytes, input.size, expanded);
    }
    wipe(expanded, sizeof expanded);
    return CRYPTO_OK;
}

static enum crypto_status run_mldsa(struct job *job)
{
    if (job->kind.operation == JOB_SIGN)
        return provider_mldsa_sign(job_bytes(job, PUBLIC_OUT), job_bytes(job, SECRET_IN),
                                   job_span(job, PUBLIC_IN), job->seed);
    expand(job_bytes(job, SECRET_OUT), SIGNING_SEED_BYTES, job, STREAM_KEY);
    return provider_mldsa_public(job_bytes(job, PUBLIC_OUT), job_bytes(job, SECRET_OUT));
}

/* Sets the status of every job that brings a curve from outside. */
static void validate_curves(const struct backend *backend, struct job *const *jobs, size_t count)
{
    const struct csidh_set *set = jobs[0]->kind.space->set;
    struct csidh_validation validations[BACKEND_MAX_LANES];
    uint8_t seeds[BACKEND_MAX_LANES][CSIDH_SEED_BYTES];
    struct job *owners[BACKEND_MAX_LANES];
    size_t lanes = 0;

    for (size_t i = 0; i < count; i++) {
        const uint8_t *curve = job_bytes(jobs[i], PUBLIC_IN);

        if (!job_validates(jobs[i]))
            continue;
        if (sodium_is_zero(curve, set->curve_bytes)) {
            jobs[i]->status = CRYPTO_STARTING_CURVE;
            continue;
        }
        expand(seeds[lanes], CSIDH_SEED_BYTES, jobs[i], STREAM_VALIDATION);
        /* Public: it only picks points on a public curve, and tells nothing of the other streams.
         */
        ct_declassify_bytes(seeds[lanes], CSIDH_SEED_BYTES);
        validations[lanes] = (struct csidh_validation){
            .curve = curve, .size = set->curve_bytes, .seed = seeds[lanes]};
        owners[lanes++] = jobs[i];
    }
    csidh_validate_batch(backend, set, validations, lanes);
    for (size_t i = 0; i < lanes; i++)
        owners[i]->status = validations[i].status;
}

struct csidh_lane {
    struct job *job;
    int8_t key[CSIDH_MAX_KEY_BYTES];
    uint8_t seed[CSIDH_SEED_BYTES];
    uint8_t result[CSIDH_MAX_CURVE_BYTES];
};

static struct csidh_action prepare_action(struct csidh_lane *lane, struct job *job)
{
    const struct csidh_space *space = job->kind.space;
    bool on_e0 = job_span(job, PUBLIC_IN).size == 0;

    lane->job = job;
    if (job_span(job, SECRET_IN).size > 0) {
        memcpy(lane->key, job_bytes(job, SECRET_IN), space->set->key_bytes);
    } else {
        expand(lane->seed, sizeof lane->seed, job, STREAM_KEY);
        csidh_key_sample(lane->key, space, lane->seed);
    }
    expand(lane->seed, sizeof lane->seed, job, on_e0 ? STREAM_ACTION_ON_E0 : STREAM_ACTION_ON_PEER);
    return (struct csidh_action){lane->result, lane->key, on_e0 ? NULL : job_bytes(job, PUBLIC_IN),
                                 lane->seed};
}

static enum crypto_status deliver_action(const struct csidh_lane *lane)
{
    struct job *job = lane->job;
    const struct csidh_set *set = job->kind.space->set;
    struct span result = SPAN(lane->result, set->curve_bytes);

    if (job->kind.operation == JOB_DECAPS) {
        struct span tag = job_span(job, PUBLIC_IN), curve = span_take(&tag, set->curve_bytes);
        uint8_t expected[CSIDH_TAG_BYTES];

        kem_csidh_derive(job_bytes(job, SECRET_OUT), expected, recipient_key(job), curve, result);
        return tags_match(expected, tag.bytes, tag.size) ? CRYPTO_OK : CRYPTO_WRONG_TAG;
    }
    span_append(span_append(job_bytes(job, SECRET_OUT), SPAN(lane->key, set->key_bytes)), result);
    if (job->kind.operation == JOB_KEYGEN)
        span_append(job_bytes(job, PUBLIC_OUT), result);
    return CRYPTO_OK;
}

static void run_csidh(const struct backend *backend, struct job *const *jobs, size_t count)
{
    struct csidh_action actions[BACKEND_MAX_LANES];
    struct csidh_lane lanes[BACKEND_MAX_LANES];
    size_t used = 0;

    validate_curves(backend, jobs, count);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i]->status == CRYPTO_OK) {
            actions[used] = prepare_action(&lanes[used], jobs[i]);
            used++;
        }
    }
    csidh_act_batch(backend, jobs[0]->kind.space, actions, used);
    for (size_t i = 0; i < used; i++)
        lanes[i].job->status = deliver_action(&lanes[i]);
    wipe(lanes, sizeof lanes);
}

static void run_sike(const struct backend *backend, struct job *const *jobs, size_t count)
{
    static const enum sike_operation operations[][2] = {
        [JOB_KEYGEN] = {SIKE_KEYGEN, SIDH_KEYGEN},
        [JOB_ENCAPS] = {SIKE_ENCAPS, SIDH_ENCAPS},
        [JOB_DECAPS] = {SIKE_DECAPS, SIDH_DECAPS},
    };
    struct job_kind kind = jobs[0]->kind;
    const struct sike_set *set = schemes[kind.scheme].sike;
    bool gives_j = kind.one_time && kind.operation != JOB_KEYGEN;
    struct sike_job lanes[BACKEND_MAX_LANES];
    struct {
        uint8_t coins[SIKE_MAX_COINS], j[SIDH_MAX_J_BYTES];
    } secrets[BACKEND_MAX_LANES];

    for (size_t i = 0; i < count; i++) {
        expand(secrets[i].coins, SIKE_MAX_COINS, jobs[i], STREAM_KEY);
        lanes[i] = (struct sike_job){
            .public_out = job_bytes(jobs[i], PUBLIC_OUT),
            .secret_out = gives_j ? secrets[i].j : job_bytes(jobs[i], SECRET_OUT),
            .public_in = job_bytes(jobs[i], PUBLIC_IN),
            .secret_in =
                kind.operation == JOB_DECAPS ? job_bytes(jobs[i], SECRET_IN) : secrets[i].coins,
        };
    }
    sike_batch(backend, set, operations[kind.operation][kind.one_time], lanes, count);
    for (size_t i = 0; i < count; i++) {
        jobs[i]->status = lanes[i].status;
        if (gives_j)
            hash_agreement(jobs[i], "kem-sidh", SPAN(secrets[i].j, set->j_bytes));
    }
    wipe(secrets, sizeof secrets);
}

/* The jobs that gain nothing from lanes. */
static enum crypto_status run_alone(struct job *job)
{
    const struct scheme_facts *facts = &schemes[job->kind.scheme];

    if (job->kind.operation == JOB_VERIFY)
        return run_verify(job);
    switch (facts->family) {
    case FAMILY_X25519:
        return run_x25519(job);
    case FAMILY_MLKEM:
        return run_mlkem(job);
    case FAMILY_ED25519:
        return run_ed25519(job);
    case FAMILY_MLDSA:
        return run_mldsa(job);
    default:
        return sike_check_public(facts->sike, job_bytes(job, PUBLIC_IN));
    }
}

void job_run(const struct backend *backend, struct job *const *jobs, size_t count)
{
    struct job_kind kind = jobs[0]->kind;

    if (schemes[kind.scheme].family == FAMILY_CSIDH) {
        run_csidh(backend, jobs, count);
    } else if (schemes[kind.scheme].family == FAMILY_SIKE && kind.operation != JOB_CHECK) {
        run_sike(backend, jobs, count);
    } else {
        for (size_t i = 0; i < count; i++)
            jobs[i]->status = run_alone(jobs[i]);
    }
    for (size_t i = 0; i < count; i++) {
        /* Public: a public key, a ciphertext or a signature, made to be sent. */
        ct_declassify_bytes(job_bytes(jobs[i], PUBLIC_OUT), job_span(jobs[i], PUBLIC_OUT).size);
        jobs[i]->done = true;
    }
}
