/* ML-KEM-768 (FIPS 203), deterministic in its coins. A failed call leaves its outputs zero. */
#ifndef ISOKEX_MLKEM_H
#define ISOKEX_MLKEM_H

#include <stdint.h>

#include "crypto/base/status.h"

#define MLKEM_PUBLIC_BYTES 1184
#define MLKEM_SECRET_BYTES 2400
#define MLKEM_CIPHERTEXT_BYTES 1088
#define MLKEM_SHARED_BYTES 32
#define MLKEM_KEYGEN_COINS 64 /* d || z */
#define MLKEM_ENCAPS_COINS 32 /* m */

/* Where a secret key holds its public key. */
#define MLKEM_SECRET_PUBLIC_OFFSET 1152

void mlkem_keygen(uint8_t public_key[MLKEM_PUBLIC_BYTES], uint8_t secret_key[MLKEM_SECRET_BYTES],
                  const uint8_t coins[MLKEM_KEYGEN_COINS]);

/* The modulus check of section 7.2: CRYPTO_NOT_REDUCED if a coefficient is at or above q. */
enum crypto_status mlkem_check_public(const uint8_t public_key[MLKEM_PUBLIC_BYTES]);

/* The hash check of section 7.3: CRYPTO_DAMAGED_SECRET_KEY if it fails. */
enum crypto_status mlkem_check_secret(const uint8_t secret_key[MLKEM_SECRET_BYTES]);

/* Starts with mlkem_check_public. */
enum crypto_status mlkem_encaps(uint8_t ciphertext[MLKEM_CIPHERTEXT_BYTES],
                                uint8_t shared[MLKEM_SHARED_BYTES],
                                const uint8_t public_key[MLKEM_PUBLIC_BYTES],
                                const uint8_t coins[MLKEM_ENCAPS_COINS]);

/* Starts with mlkem_check_secret. A bad ciphertext gives the rejection secret and CRYPTO_OK. */
enum crypto_status mlkem_decaps(uint8_t shared[MLKEM_SHARED_BYTES],
                                const uint8_t secret_key[MLKEM_SECRET_BYTES],
                                const uint8_t ciphertext[MLKEM_CIPHERTEXT_BYTES]);

#endif
