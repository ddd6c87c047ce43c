/* A suite's KEM as jobs. Each kem_plan_x adds jobs that the matching kem_take_x reads back, so
 * that one list can carry several operations. Inputs have the sizes that the struct kem gives.
 * A secret key is its components' keys in order. For crypto/suite and crypto/ake only. */
#ifndef ISOKEX_SUITE_KEM_H
#define ISOKEX_SUITE_KEM_H

#include "crypto/suite/plan.h"

/* A suite in its static form, or in the form that a handshake's one-time key takes. */
struct kem {
    struct suite suite;
    bool one_time;
    bool recurs; /* For its jobs' kinds. Only a handshake sets it, for its static keys. */
    size_t count;
    const struct scheme *components[SUITE_MAX_COMPONENTS]; /* In the order of their families. */
    struct scheme_sizes sizes[SUITE_MAX_COMPONENTS];
    size_t public_bytes, secret_bytes, ciphertext_bytes, shared_bytes;
    uint64_t microseconds; /* Of one job for each component. */

    /* The components that do Diffie-Hellman: the classical one and CSIDH. Only they enter the pair
     * secret, and so the flow nike. Without any, the id is 0 and the pair secret is public. */
    struct suite nike_part;
};

struct kem kem_of(struct suite suite, bool one_time);

/* The static KEM whose components a list's jobs work on. */
struct kem kem_of_jobs(const struct job_list *list);

/* An operation on the component at `index`. */
struct job_kind kem_job_kind(const struct kem *kem, size_t index, enum job_operation operation,
                             const struct csidh_space *space);

void kem_plan_keygen(struct plan *plan, const struct kem *kem, const struct csidh_space *space);
bool kem_take_keygen(uint8_t *public_key, uint8_t *secret_key, struct harvest *harvest,
                     const struct kem *kem);

/* `validated` says that the key is from a card whose keys have been validated. */
void kem_plan_encaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span public_key, bool validated);
void kem_plan_decaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span secret_key, struct span ciphertext);

/* Reads back either of those. `ciphertext` may be NULL. `what` names the input in a fault. */
bool kem_take_shared(uint8_t *ciphertext, uint8_t *shared, struct harvest *harvest,
                     const struct kem *kem, const char *what);

/* Copies out the public key that a secret key holds. */
void kem_public_of_secret(uint8_t *public_key, const struct kem *kem, struct span secret_key);

/* Checks a stored secret key's length, and each part as far as that needs no curve arithmetic. */
bool kem_check_secret(const struct kem *kem, const struct csidh_space *space,
                      struct span secret_key, struct fault *fault);

#endif
