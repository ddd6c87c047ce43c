/* The inside of a job, and how operations make jobs and read their results.
 * For crypto/suite and crypto/ake only. */
#ifndef ISOKEX_SUITE_PLAN_H
#define ISOKEX_SUITE_PLAN_H

#include "crypto/suite/job.h"
#include "crypto/suite/scheme.h"

enum job_operation {
    /*             secret in     public in            secret out  public out */
    JOB_KEYGEN, /* -             -                    secret key  public key */
    JOB_ENCAPS, /* -             public key           shared      ciphertext */
    JOB_DECAPS, /* secret key    ciphertext           shared      -          */
    JOB_AGREE,  /* secret key    public key           scalar, Z   -          */
    JOB_CHECK,  /* -             public key           -           -          */
    JOB_SIGN,   /* secret key    message              -           signature  */
    JOB_VERIFY, /* -             key, sig, message    -           -          */
};
/* CSIDH has no JOB_ENCAPS, which would be two actions. It has a JOB_KEYGEN and then a JOB_AGREE
 * with the same seed, which stands in for the secret key. Its JOB_AGREE without a public key acts
 * on E0. */

enum job_part {
    SECRET_IN,
    PUBLIC_IN,
    SECRET_OUT,
    PUBLIC_OUT,
    JOB_PARTS,
};

struct job_kind {
    enum scheme scheme;
    enum job_operation operation;
    const struct csidh_space *space; /* Only CSIDH looks at it. */
    bool one_time;                   /* SIDH in place of SIKE. */
    bool validated;                  /* The curve is a paired card's, which was validated then. */
};

/* Whether it is slow, and independent of the peer. */
bool job_kind_is_worth_making_ahead(struct job_kind kind);

struct job {
    struct job_kind kind;
    bool replaceable; /* By a job made ahead. */
    bool done;
    enum crypto_status status;
    uint8_t seed[JOB_SEED_BYTES];
    uint16_t
        offsets[JOB_PARTS + 1]; /* Where each part starts in `data`, and where the last ends. */
    uint8_t data[];
};

static inline uint8_t *job_bytes(struct job *job, enum job_part part)
{
    return job->data + job->offsets[part];
}

static inline struct span job_span(const struct job *job, enum job_part part)
{
    return SPAN(job->data + job->offsets[part],
                (size_t)job->offsets[part + 1] - job->offsets[part]);
}

/* The Z of a finished JOB_AGREE. */
struct span job_agreed(const struct job *job);

/* Gives each call a seed of its own, since anyone can recover the coins of SIKE. */
struct seed_source {
    void (*draw)(uint8_t seed[JOB_SEED_BYTES], const struct seed_source *source,
                 const char *component, const char *operation, struct span recipient);
    void *state;
    const void *secret;
};

/* A list in the making. Running out of memory sticks, and plan_end reports it. */
struct plan {
    struct job_list *list;
    struct seed_source source;
    bool may_use_stock;
    bool failed;
};

struct plan plan_begin(struct job_list *list, struct seed_source source);

/* A plan for at most one operation on each scheme, whose seeds all follow from this one. */
struct plan plan_begin_seeded(struct job_list *list, const uint8_t seed[JOB_SEED_BYTES]);

/* Copies the inputs. NULL on failure. */
struct job *plan_add(struct plan *plan, struct job_kind kind, struct span secret_in,
                     struct span public_in);

/* Leaves the list empty on failure. */
bool plan_end(struct plan *plan, struct fault *fault);

/* Reads finished jobs in the order in which they were planned. */
struct harvest {
    struct job *const *next;
    enum fault_code code; /* For an input that a job refused. */
    struct fault *fault;
};

/* The next job, or NULL if it failed. `what` names its input for the fault: "the ciphertext". */
const struct job *harvest_next(struct harvest *harvest, const char *what);

/* The suite whose components the list's jobs work on, and the key space of its CSIDH jobs. */
struct suite job_list_suite(const struct job_list *list, const struct csidh_space **space);

#endif
