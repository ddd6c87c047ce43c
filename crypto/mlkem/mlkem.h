/* ML-KEM (FIPS 203), deterministic in its coins. A back end that needs AVX2 gets the AVX2 kernels,
 * and any other gets the portable ones. Both give the same bytes.
 *
 * Buffers have exactly the set's sizes, and do not overlap. A failed call leaves its outputs zero.
 */
#ifndef ISOKEX_MLKEM_H
#define ISOKEX_MLKEM_H

#include "crypto/base/backend.h"
#include "crypto/base/status.h"
#include "crypto/mlkem/poly.h"

#define MLKEM_SHARED_BYTES 32
#define MLKEM_HASH_BYTES 32
#define MLKEM_KEYGEN_COINS 64 /* d || z */
#define MLKEM_ENCAPS_COINS 32 /* m */
#define MLKEM_MAX_RANK 4

/* No call needs more stack, on any back end. */
#define MLKEM_MAX_STACK_BYTES ((size_t)32 << 10)

/* d_u and d_v at rank k (table 2), the sizes, and where a secret key holds its public key. */
#define MLKEM_U_BITS(k) ((k) < 4 ? 10 : 11)
#define MLKEM_V_BITS(k) ((k) < 4 ? 4 : 5)
#define MLKEM_PUBLIC_BYTES(k) ((size_t)384 * (k) + 32)
#define MLKEM_SECRET_BYTES(k) ((size_t)768 * (k) + 96)
#define MLKEM_CIPHERTEXT_BYTES(k) POLY_BYTES(MLKEM_U_BITS(k) * (k) + MLKEM_V_BITS(k))
#define MLKEM_PUBLIC_OFFSET(k) ((size_t)384 * (k))

struct mlkem_set {
    const char *name; /* "ML-KEM-768" */
    unsigned rank;
    size_t public_bytes, secret_bytes, ciphertext_bytes;
    const struct mlkem_engine *portable, *avx2;
};

extern const struct mlkem_set mlkem768, mlkem1024;

/* All that encapsulation and decapsulation compute from the public key alone, which is about half
 * of their work. It holds no secret, and is the same on every back end. */
struct mlkem_expanded {
    poly
        rows[(MLKEM_MAX_RANK + 1) * MLKEM_MAX_RANK]; /* k rows of the transpose of A, and then t. */
    uint8_t hash[MLKEM_HASH_BYTES];                  /* H(ek) */
    bool is_reduced;                                 /* The key passes the modulus check. */
};

void mlkem_keygen(const struct backend *backend, const struct mlkem_set *set, uint8_t *public_key,
                  uint8_t *secret_key, const uint8_t *coins);

/* The modulus check of section 7.2: CRYPTO_NOT_REDUCED if a coefficient is at or above q. */
enum crypto_status mlkem_check_public(const struct mlkem_set *set, const uint8_t *public_key);

/* The hash check of section 7.3: CRYPTO_DAMAGED_SECRET_KEY if it fails. */
enum crypto_status mlkem_check_secret(const struct mlkem_set *set, const uint8_t *secret_key);

/* Takes any key. One that fails the modulus check is refused when it is used to encapsulate. */
void mlkem_expand(const struct backend *backend, const struct mlkem_set *set,
                  struct mlkem_expanded *expanded, const uint8_t *public_key);

/* Makes the modulus check. `expanded` is NULL, or was made from this public key. */
enum crypto_status mlkem_encaps(const struct backend *backend, const struct mlkem_set *set,
                                uint8_t *ciphertext, uint8_t *shared, const uint8_t *public_key,
                                const struct mlkem_expanded *expanded, const uint8_t *coins);

/* Makes the hash check. `expanded` is NULL, or was made from the public key that this secret key
 * holds. A bad ciphertext gives the rejection secret and CRYPTO_OK. */
enum crypto_status mlkem_decaps(const struct backend *backend, const struct mlkem_set *set,
                                uint8_t *shared, const uint8_t *secret_key,
                                const struct mlkem_expanded *expanded, const uint8_t *ciphertext);

#endif
