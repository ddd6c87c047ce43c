/* ML-KEM (FIPS 203), deterministic in its coins. mlkem.c is compiled once for each size. */
#ifndef ISOKEX_MLKEM_H
#define ISOKEX_MLKEM_H

#include <stddef.h>
#include <stdint.h>

#include "crypto/base/status.h"

#define MLKEM_SHARED_BYTES 32
#define MLKEM_KEYGEN_COINS 64 /* d || z */
#define MLKEM_ENCAPS_COINS 32 /* m */

/* The sizes of the keys at rank k, and where a secret key holds its public key. */
#define MLKEM_PUBLIC_BYTES(k) ((size_t)384 * (k) + 32)
#define MLKEM_SECRET_BYTES(k) ((size_t)768 * (k) + 96)
#define MLKEM_PUBLIC_OFFSET(k) ((size_t)384 * (k))

/* Buffers have exactly the set's sizes. A failed call leaves its outputs zero. */
struct mlkem_set {
    const char *name; /* "ML-KEM-768" */
    unsigned rank;
    size_t public_bytes, secret_bytes, ciphertext_bytes;

    void (*keygen)(uint8_t *public_key, uint8_t *secret_key, const uint8_t *coins);

    /* The modulus check of section 7.2: CRYPTO_NOT_REDUCED if a coefficient is at or above q. */
    enum crypto_status (*check_public)(const uint8_t *public_key);

    /* The hash check of section 7.3: CRYPTO_DAMAGED_SECRET_KEY if it fails. */
    enum crypto_status (*check_secret)(const uint8_t *secret_key);

    /* Starts with check_public. */
    enum crypto_status (*encaps)(uint8_t *ciphertext, uint8_t *shared, const uint8_t *public_key,
                                 const uint8_t *coins);

    /* Starts with check_secret. A bad ciphertext gives the rejection secret and CRYPTO_OK. */
    enum crypto_status (*decaps)(uint8_t *shared, const uint8_t *secret_key,
                                 const uint8_t *ciphertext);
};

extern const struct mlkem_set mlkem768, mlkem1024;

#endif
