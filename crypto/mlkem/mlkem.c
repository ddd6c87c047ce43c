/* K-PKE and the Fujisaki-Okamoto transform over it (FIPS 203, sections 5 to 7).
 * meson.build compiles this once for each size and set of kernels, and defines ENGINE as the name
 * of the result and RANK as k. The size's eta_1 must be 2. */
#include <string.h>

#include "crypto/base/ct.h"
#include "crypto/mlkem/engine.h"
#include "crypto/mlkem/sponges.h"

#define KEY_BITS 12
#define U_BITS MLKEM_U_BITS(RANK)
#define V_BITS MLKEM_V_BITS(RANK)

/* ek = t || rho.  dk = s || ek || H(ek) || z.  c = u || v. */
#define PUBLIC_BYTES MLKEM_PUBLIC_BYTES(RANK)
#define CIPHERTEXT_BYTES MLKEM_CIPHERTEXT_BYTES(RANK)
#define SECRET_PUBLIC_OFFSET MLKEM_PUBLIC_OFFSET(RANK)
#define PUBLIC_RHO_OFFSET (RANK * POLY_BYTES(KEY_BITS))
#define SECRET_HASH_OFFSET (SECRET_PUBLIC_OFFSET + PUBLIC_BYTES)
#define SECRET_Z_OFFSET (SECRET_HASH_OFFSET + MLKEM_HASH_BYTES)
#define CIPHERTEXT_V_OFFSET (RANK * POLY_BYTES(U_BITS))

_Static_assert(RANK >= 3 && RANK <= MLKEM_MAX_RANK, "the bounds in kernels.h");
_Static_assert((RANK + 2) * RANK <= MAX_SPONGES, "the sponges of keygen");

/* The output of G in encapsulation. */
struct shared_and_coins {
    uint8_t shared[MLKEM_SHARED_BYTES], coins[POLY_SEED_BYTES];
};

static void add_key_hash(struct sponges *sponges, uint8_t *hash, const uint8_t *public_key)
{
    sponges_add_hash(sponges, hash, SHA3_256, public_key, public_key + POLY_SEED_BYTES,
                     PUBLIC_BYTES - POLY_SEED_BYTES);
}

static void add_matrix(struct sponges *sponges, poly *matrix, const uint8_t *rho, bool transposed)
{
    for (uint8_t i = 0; i < RANK; i++) {
        for (uint8_t j = 0; j < RANK; j++)
            sponges_add_uniform_vartime(sponges, &matrix[transposed ? j * RANK + i : i * RANK + j],
                                        rho, j, i);
    }
}

static void decode_key_vector(poly vector[RANK], const uint8_t *bytes)
{
    for (size_t i = 0; i < RANK; i++)
        poly_decode(&vector[i], bytes + i * POLY_BYTES(KEY_BITS), KEY_BITS);
}

/* Reduces the vector in place, and encodes it. */
static void encode_key_vector(uint8_t *bytes, poly vector[RANK])
{
    for (size_t i = 0; i < RANK; i++) {
        poly_reduce(&vector[i]);
        poly_encode(bytes + i * POLY_BYTES(KEY_BITS), &vector[i], KEY_BITS);
    }
}

/* Returns whether the key passes the modulus check. */
static bool decode_public_key(poly t[RANK], const uint8_t *public_key)
{
    bool reduced = true;

    decode_key_vector(t, public_key);
    for (size_t i = 0; i < RANK; i++)
        reduced &= poly_is_reduced_vartime(&t[i]);
    return reduced;
}

/* Reduces, compresses and encodes r, which it destroys. */
static void pack(uint8_t *bytes, poly *r, unsigned bits)
{
    poly_reduce(r);
    poly_compress(r, bits);
    poly_encode(bytes, r, bits);
}

static void unpack(poly *r, const uint8_t *bytes, unsigned bits)
{
    poly_decode(r, bytes, bits);
    poly_decompress(r, bits);
}

/* Lines 2 to 8 of algorithm 14, and H(ek). It also runs the sponges that are already queued. */
static void expand_with(struct sponges *sponges, struct mlkem_expanded *key,
                        const uint8_t *public_key)
{
    key->is_reduced = decode_public_key(&key->rows[RANK * RANK], public_key);
    add_key_hash(sponges, key->hash, public_key);
    add_matrix(sponges, key->rows, public_key + PUBLIC_RHO_OFFSET, true);
    sponges_run(sponges);
}

/* (K, r) = G(m || H(ek)) */
static void derive(struct shared_and_coins *derived, const struct mlkem_expanded *key,
                   const uint8_t *message)
{
    sponges_hash_alone(derived, SHA3_512, message, key->hash, sizeof key->hash);
}

/* The rest of algorithm 14. It also runs the sponges that are already queued.
 * With t as the last row of the matrix, v is the last entry of the product that gives u. */
static void encrypt_with(struct sponges *sponges, uint8_t *ciphertext,
                         const struct mlkem_expanded *key, const uint8_t *message,
                         const uint8_t coins[POLY_SEED_BYTES])
{
    struct {
        poly noise[2 * RANK + 1], sum[RANK + 1];
    } secret;
    poly *y = secret.noise, *errors = secret.noise + RANK, *v = &secret.sum[RANK];

    sponges_add_noise(sponges, secret.noise, 2 * RANK + 1, coins);
    sponges_run(sponges);
    for (size_t i = 0; i < RANK; i++)
        poly_ntt(&y[i]);
    poly_matrix_product(secret.sum, key->rows, y, RANK + 1, RANK);
    for (size_t i = 0; i < RANK + 1; i++) {
        poly_inverse_ntt(&secret.sum[i]);
        poly_add(&secret.sum[i], &errors[i]);
    }
    for (size_t i = 0; i < RANK; i++)
        pack(ciphertext + i * POLY_BYTES(U_BITS), &secret.sum[i], U_BITS);
    poly *mu = &errors[0]; /* That error is used up, so its memory is free. */
    unpack(mu, message, 1);
    poly_add(v, mu);
    pack(ciphertext + CIPHERTEXT_V_OFFSET, v, V_BITS);
    wipe(&secret, sizeof secret);
}

/* Algorithm 15. Not inlined, so that it shares its stack space with the encryption after it. */
static __attribute__((noinline)) void decrypt(uint8_t *message, const uint8_t *secret_key,
                                              const uint8_t *ciphertext)
{
    struct {
        poly s[RANK], mask, w;
    } secret;
    poly u[RANK];

    for (size_t i = 0; i < RANK; i++) {
        unpack(&u[i], ciphertext + i * POLY_BYTES(U_BITS), U_BITS);
        poly_ntt(&u[i]);
    }
    decode_key_vector(secret.s, secret_key);
    poly_matrix_product(&secret.mask, secret.s, u, 1, RANK);
    poly_inverse_ntt(&secret.mask);
    unpack(&secret.w, ciphertext + CIPHERTEXT_V_OFFSET, V_BITS);
    poly_sub(&secret.w, &secret.mask);
    pack(message, &secret.w, 1);
    wipe(&secret, sizeof secret);
}

/* Algorithms 13 and 16. */
static void keygen(uint8_t *public_key, uint8_t *secret_key, const uint8_t *coins)
{
    const uint8_t rank = RANK;
    struct {
        poly noise[2 * RANK], t[RANK];
        uint8_t rho_and_sigma[2 * POLY_SEED_BYTES];
    } secret;
    uint8_t *rho = secret.rho_and_sigma, *sigma = rho + POLY_SEED_BYTES;
    poly *s = secret.noise, *errors = secret.noise + RANK, matrix[RANK * RANK];
    struct sponges sponges = {0};

    sponges_hash_alone(secret.rho_and_sigma, SHA3_512, coins, &rank, 1);
    /* Public: rho is the end of the public key. */
    ct_declassify_bytes(rho, POLY_SEED_BYTES);
    add_matrix(&sponges, matrix, rho, false);
    sponges_add_noise(&sponges, secret.noise, 2 * RANK, sigma);
    sponges_run(&sponges);
    for (size_t i = 0; i < 2 * RANK; i++)
        poly_ntt(&secret.noise[i]);
    poly_matrix_product(secret.t, matrix, s, RANK, RANK);
    for (size_t i = 0; i < RANK; i++) {
        poly_scale_by_r(&secret.t[i]);
        poly_add(&secret.t[i], &errors[i]);
    }
    encode_key_vector(public_key, secret.t);
    memcpy(public_key + PUBLIC_RHO_OFFSET, rho, POLY_SEED_BYTES);
    /* Public: it is the public key. */
    ct_declassify_bytes(public_key, PUBLIC_BYTES);

    encode_key_vector(secret_key, s);
    memcpy(secret_key + SECRET_PUBLIC_OFFSET, public_key, PUBLIC_BYTES);
    add_key_hash(&sponges, secret_key + SECRET_HASH_OFFSET, public_key);
    sponges_run(&sponges);
    memcpy(secret_key + SECRET_Z_OFFSET, coins + POLY_SEED_BYTES, POLY_SEED_BYTES);
    wipe(&secret, sizeof secret);
}

static enum crypto_status check_public(const uint8_t *public_key)
{
    poly t[RANK];

    return decode_public_key(t, public_key) ? CRYPTO_OK : CRYPTO_NOT_REDUCED;
}

static bool holds_hash(const uint8_t *secret_key, const uint8_t hash[MLKEM_HASH_BYTES])
{
    /* Public: both sides are hashes of the public key. */
    return ct_declassify(ct_bytes_equal(hash, secret_key + SECRET_HASH_OFFSET, MLKEM_HASH_BYTES));
}

static enum crypto_status check_secret(const uint8_t *secret_key)
{
    struct sponges sponges = {0};
    uint8_t hash[MLKEM_HASH_BYTES];

    add_key_hash(&sponges, hash, secret_key + SECRET_PUBLIC_OFFSET);
    sponges_run(&sponges);
    return holds_hash(secret_key, hash) ? CRYPTO_OK : CRYPTO_DAMAGED_SECRET_KEY;
}

static void expand(struct mlkem_expanded *key, const uint8_t *public_key)
{
    expand_with(&(struct sponges){0}, key, public_key);
}

/* Algorithm 17. */
static enum crypto_status encaps(uint8_t *ciphertext, uint8_t *shared, const uint8_t *public_key,
                                 const struct mlkem_expanded *key, const uint8_t *coins)
{
    struct sponges sponges = {0};
    struct mlkem_expanded fresh;
    struct shared_and_coins derived;

    if (key == NULL) {
        expand_with(&sponges, &fresh, public_key);
        key = &fresh;
    }
    if (!key->is_reduced) {
        memset(ciphertext, 0, CIPHERTEXT_BYTES);
        memset(shared, 0, MLKEM_SHARED_BYTES);
        return CRYPTO_NOT_REDUCED;
    }
    derive(&derived, key, coins);
    encrypt_with(&sponges, ciphertext, key, coins, derived.coins);
    memcpy(shared, derived.shared, MLKEM_SHARED_BYTES);
    wipe(&derived, sizeof derived);
    return CRYPTO_OK;
}

/* Algorithm 18. */
static enum crypto_status decaps(uint8_t *shared, const uint8_t *secret_key,
                                 const struct mlkem_expanded *key, const uint8_t *ciphertext)
{
    struct sponges sponges = {0};
    struct mlkem_expanded fresh;
    struct {
        uint8_t message[MLKEM_ENCAPS_COINS], expected[CIPHERTEXT_BYTES];
        struct shared_and_coins derived;
    } secret;

    /* The rejection secret J(z || c) runs beside the matrix, or else beside the noise. */
    sponges_add_hash(&sponges, shared, SHAKE256, secret_key + SECRET_Z_OFFSET, ciphertext,
                     CIPHERTEXT_BYTES);
    if (key == NULL) {
        uint8_t public_key[PUBLIC_BYTES];

        memcpy(public_key, secret_key + SECRET_PUBLIC_OFFSET, sizeof public_key);
        /* Public: it is the secret key's copy of the public key. */
        ct_declassify_bytes(public_key, sizeof public_key);
        expand_with(&sponges, &fresh, public_key);
        key = &fresh;
    }
    if (!holds_hash(secret_key, key->hash)) {
        memset(shared, 0, MLKEM_SHARED_BYTES);
        return CRYPTO_DAMAGED_SECRET_KEY;
    }
    decrypt(secret.message, secret_key, ciphertext);
    derive(&secret.derived, key, secret.message);
    encrypt_with(&sponges, secret.expected, key, secret.message, secret.derived.coins);
    ct_bytes_move(shared, secret.derived.shared, MLKEM_SHARED_BYTES,
                  ct_bytes_equal(secret.expected, ciphertext, CIPHERTEXT_BYTES));
    wipe(&secret, sizeof secret);
    return CRYPTO_OK;
}

const struct mlkem_engine ENGINE = {keygen, check_public, check_secret, expand, encaps, decaps};
