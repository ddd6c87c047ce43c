/* ML-KEM and ML-DSA-65, from libcrypto 3.5 or later if the build has it. Otherwise ML-KEM is
 * crypto/mlkem's, and there is no ML-DSA. Any thread may call these. */
#ifndef ISOKEX_SUITE_PROVIDER_H
#define ISOKEX_SUITE_PROVIDER_H

#include "crypto/mlkem/mlkem.h"
#include "crypto/suite/fault.h"
#include "crypto/suite/span.h"

#define MLDSA_SEED_BYTES 32
#define MLDSA_COINS 32
#define MLDSA_PUBLIC_BYTES 1952
#define MLDSA_SIGNATURE_BYTES 3309

/* "built-in", or the version of the libcrypto that was loaded. */
const char *provider_name(void);

/* Call once at start-up. Fails if the libcrypto that was loaded lacks either scheme, as happens
 * when the loader finds an older one than the build did. */
bool provider_check(struct fault *fault);

/* As in crypto/mlkem/mlkem.h, or CRYPTO_PROVIDER_FAILED. */
enum crypto_status provider_mlkem_keygen(uint8_t *public_key, uint8_t *secret_key,
                                         const struct mlkem_set *set, const uint8_t *coins);
enum crypto_status provider_mlkem_encaps(uint8_t *ciphertext, uint8_t *shared,
                                         const struct mlkem_set *set, const uint8_t *public_key,
                                         const uint8_t *coins);
enum crypto_status provider_mlkem_decaps(uint8_t *shared, const struct mlkem_set *set,
                                         const uint8_t *secret_key, const uint8_t *ciphertext);

/* Pure ML-DSA with an empty context. The secret key is the seed of FIPS 204.
 * A bad signature gives CRYPTO_WRONG_TAG. */
struct mldsa_functions {
    enum crypto_status (*make_public)(uint8_t *public_key, const uint8_t *seed);
    enum crypto_status (*sign)(uint8_t *signature, const uint8_t *seed, struct span message,
                               const uint8_t *coins);
    enum crypto_status (*verify)(const uint8_t *signature, const uint8_t *public_key,
                                 struct span message);
};

extern const struct mldsa_functions *const provider_mldsa; /* NULL without libcrypto. */

#endif
