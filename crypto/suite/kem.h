/* A suite's KEM as jobs. Each kem_plan_x adds jobs that the matching kem_take_x reads back, so
 * that one list can carry several operations. Inputs have the sizes that the struct kem gives.
 * A secret key is its components' keys in order. For crypto/suite and crypto/ake only. */
#ifndef ISOKEX_SUITE_KEM_H
#define ISOKEX_SUITE_KEM_H

#include "crypto/suite/plan.h"

/* An operation on the component at `index`. */
struct job_kind kem_job_kind(const struct kem *kem, size_t index, enum job_operation operation,
                             const struct csidh_space *space);

void kem_plan_keygen(struct plan *plan, const struct kem *kem, const struct csidh_space *space);
bool kem_take_keygen(uint8_t *public_key, uint8_t *secret_key, struct harvest *harvest,
                     const struct kem *kem);

/* `validated` is for a paired card's key. `what` names the input in a fault. */
void kem_plan_encaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span public_key, bool validated);
bool kem_take_encaps(uint8_t *ciphertext, uint8_t *shared, struct harvest *harvest,
                     const struct kem *kem, const char *what);

void kem_plan_decaps(struct plan *plan, const struct kem *kem, const struct csidh_space *space,
                     struct span secret_key, struct span ciphertext);
bool kem_take_decaps(uint8_t *shared, struct harvest *harvest, const struct kem *kem,
                     const char *what);

/* Copies out the public key that a secret key holds. */
void kem_public_of_secret(uint8_t *public_key, const struct kem *kem, struct span secret_key);

/* Checks a stored secret key: its length, and each part as far as that takes no curve arithmetic.
 */
bool kem_check_secret(const struct kem *kem, const struct csidh_space *space,
                      struct span secret_key, struct fault *fault);

/* shared || tag = H("kem-csidh"; pk, R, Z) */
void kem_csidh_derive(uint8_t shared[COMPONENT_SHARED_BYTES], uint8_t tag[CSIDH_TAG_BYTES],
                      struct span public_key, struct span r, struct span z);

#endif
