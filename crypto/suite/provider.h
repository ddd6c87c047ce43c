/* ML-DSA-65, from libcrypto 3.5 or later if the build has it. Otherwise there is no ML-DSA.
 * Any thread may call these. */
#ifndef ISOKEX_SUITE_PROVIDER_H
#define ISOKEX_SUITE_PROVIDER_H

#include "crypto/base/status.h"
#include "crypto/suite/fault.h"
#include "crypto/suite/span.h"

#define MLDSA_SEED_BYTES 32
#define MLDSA_COINS 32
#define MLDSA_PUBLIC_BYTES 1952
#define MLDSA_SIGNATURE_BYTES 3309

/* Call once at start-up. Fails if the libcrypto that was loaded lacks ML-DSA, as happens when
 * the loader finds an older one than the build did. */
bool provider_check(struct fault *fault);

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
