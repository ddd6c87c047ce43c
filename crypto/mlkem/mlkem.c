/* K-PKE and the Fujisaki-Okamoto transform over it (FIPS 203, sections 5 to 7).
 * meson.build compiles this once for each parameter set, and defines SET, SET_NAME, and the set's
 * k, d_u and d_v as RANK, U_BITS and V_BITS. Its eta_1 must be 2. */
#include "crypto/mlkem/mlkem.h"

#include <string.h>

#include "crypto/base/ct.h"
#include "crypto/base/keccak.h"
#include "crypto/mlkem/poly.h"

#define HASH_BYTES 32
#define KEY_BITS 12

/* ek = t || rho.  dk = s || ek || H(ek) || z.  c = u || v. */
#define PUBLIC_BYTES MLKEM_PUBLIC_BYTES(RANK)
#define SECRET_BYTES MLKEM_SECRET_BYTES(RANK)
#define CIPHERTEXT_BYTES (CIPHERTEXT_V_OFFSET + POLY_BYTES(V_BITS))
#define SECRET_PUBLIC_OFFSET MLKEM_PUBLIC_OFFSET(RANK)
#define PUBLIC_RHO_OFFSET (RANK * POLY_BYTES(KEY_BITS))
#define SECRET_HASH_OFFSET (SECRET_PUBLIC_OFFSET + PUBLIC_BYTES)
#define SECRET_Z_OFFSET (SECRET_HASH_OFFSET + HASH_BYTES)
#define CIPHERTEXT_V_OFFSET (RANK * POLY_BYTES(U_BITS))

_Static_assert(RANK <= 4 && U_BITS <= 11, "the bounds in poly.h");

/* The output of G in encapsulation. */
struct shared_and_coins {
    uint8_t shared[MLKEM_SHARED_BYTES], coins[POLY_SEED_BYTES];
};

static void hash_public_key(uint8_t hash[HASH_BYTES], const uint8_t *public_key)
{
    keccak_hash(hash, HASH_BYTES, SHA3_256, public_key, PUBLIC_BYTES, NULL, 0);
}

static void decode_key_vector(poly vector[RANK], const uint8_t *bytes)
{
    for (size_t i = 0; i < RANK; i++)
        poly_decode(&vector[i], bytes + i * POLY_BYTES(KEY_BITS), KEY_BITS);
}

/* Uses the nonces below RANK. */
static void sample_secret_vector(poly vector[RANK], const uint8_t seed[POLY_SEED_BYTES])
{
    for (uint8_t i = 0; i < RANK; i++) {
        poly_sample_noise(&vector[i], seed, i);
        poly_ntt(&vector[i]);
    }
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

/* Algorithm 14, a row of the matrix at a time. */
static void encrypt(uint8_t *ciphertext, const uint8_t *public_key, const uint8_t *message,
                    const uint8_t coins[POLY_SEED_BYTES])
{
    struct {
        poly y[RANK], sum, term;
    } secret;
    poly row[RANK];

    sample_secret_vector(secret.y, coins);
    for (uint8_t i = 0; i < RANK; i++) {
        for (uint8_t j = 0; j < RANK; j++)
            poly_sample_uniform_vartime(&row[j], public_key + PUBLIC_RHO_OFFSET, i, j);
        poly_inner_product(&secret.sum, row, secret.y, RANK);
        poly_inverse_ntt(&secret.sum);
        poly_sample_noise(&secret.term, coins, RANK + i);
        poly_add(&secret.sum, &secret.term);
        pack(ciphertext + i * POLY_BYTES(U_BITS), &secret.sum, U_BITS);
    }
    decode_key_vector(row, public_key);
    poly_inner_product(&secret.sum, row, secret.y, RANK);
    poly_inverse_ntt(&secret.sum);
    poly_sample_noise(&secret.term, coins, 2 * RANK);
    poly_add(&secret.sum, &secret.term);
    unpack(&secret.term, message, 1);
    poly_add(&secret.sum, &secret.term);
    pack(ciphertext + CIPHERTEXT_V_OFFSET, &secret.sum, V_BITS);
    wipe(&secret, sizeof secret);
}

/* Algorithm 15. */
static void decrypt(uint8_t *message, const uint8_t *secret_key, const uint8_t *ciphertext)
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
    poly_inner_product(&secret.mask, secret.s, u, RANK);
    poly_inverse_ntt(&secret.mask);
    unpack(&secret.w, ciphertext + CIPHERTEXT_V_OFFSET, V_BITS);
    poly_sub(&secret.w, &secret.mask);
    pack(message, &secret.w, 1);
    wipe(&secret, sizeof secret);
}

/* Algorithms 13 and 16. */
static void mlkem_keygen(uint8_t *public_key, uint8_t *secret_key, const uint8_t *coins)
{
    const uint8_t rank = RANK;
    struct {
        uint8_t rho_and_sigma[2 * POLY_SEED_BYTES];
        poly s[RANK], t, error;
    } secret;
    uint8_t *rho = secret.rho_and_sigma, *sigma = rho + POLY_SEED_BYTES;
    poly row[RANK];

    keccak_hash(secret.rho_and_sigma, sizeof secret.rho_and_sigma, SHA3_512, coins, POLY_SEED_BYTES,
                &rank, 1);
    /* Public: rho is the end of the public key. */
    ct_declassify_bytes(rho, POLY_SEED_BYTES);
    sample_secret_vector(secret.s, sigma);
    for (uint8_t i = 0; i < RANK; i++) {
        for (uint8_t j = 0; j < RANK; j++)
            poly_sample_uniform_vartime(&row[j], rho, j, i);
        poly_inner_product(&secret.t, row, secret.s, RANK);
        poly_scale_by_r(&secret.t);
        poly_sample_noise(&secret.error, sigma, RANK + i);
        poly_ntt(&secret.error);
        poly_add(&secret.t, &secret.error);
        poly_reduce(&secret.t);
        poly_encode(public_key + i * POLY_BYTES(KEY_BITS), &secret.t, KEY_BITS);
        poly_encode(secret_key + i * POLY_BYTES(KEY_BITS), &secret.s[i], KEY_BITS);
    }
    memcpy(public_key + PUBLIC_RHO_OFFSET, rho, POLY_SEED_BYTES);
    /* Public: it is the public key. */
    ct_declassify_bytes(public_key, PUBLIC_BYTES);

    memcpy(secret_key + SECRET_PUBLIC_OFFSET, public_key, PUBLIC_BYTES);
    hash_public_key(secret_key + SECRET_HASH_OFFSET, public_key);
    memcpy(secret_key + SECRET_Z_OFFSET, coins + POLY_SEED_BYTES, POLY_SEED_BYTES);
    wipe(&secret, sizeof secret);
}

static enum crypto_status mlkem_check_public(const uint8_t *public_key)
{
    poly t[RANK];

    decode_key_vector(t, public_key);
    for (size_t i = 0; i < RANK; i++) {
        for (size_t j = 0; j < POLY_N; j++) {
            if (t[i].c[j] >= POLY_Q)
                return CRYPTO_NOT_REDUCED;
        }
    }
    return CRYPTO_OK;
}

static enum crypto_status mlkem_check_secret(const uint8_t *secret_key)
{
    uint8_t hash[HASH_BYTES];

    hash_public_key(hash, secret_key + SECRET_PUBLIC_OFFSET);
    /* Public: both sides are hashes of the public key. */
    bool intact = ct_declassify(ct_bytes_equal(hash, secret_key + SECRET_HASH_OFFSET, HASH_BYTES));
    return intact ? CRYPTO_OK : CRYPTO_DAMAGED_SECRET_KEY;
}

/* Algorithm 17. */
static enum crypto_status mlkem_encaps(uint8_t *ciphertext, uint8_t *shared,
                                       const uint8_t *public_key, const uint8_t *coins)
{
    enum crypto_status status = mlkem_check_public(public_key);
    uint8_t hash[HASH_BYTES];
    struct shared_and_coins derived;

    if (status != CRYPTO_OK) {
        memset(ciphertext, 0, CIPHERTEXT_BYTES);
        memset(shared, 0, MLKEM_SHARED_BYTES);
        return status;
    }
    hash_public_key(hash, public_key);
    keccak_hash(&derived, sizeof derived, SHA3_512, coins, MLKEM_ENCAPS_COINS, hash, sizeof hash);
    encrypt(ciphertext, public_key, coins, derived.coins);
    memcpy(shared, derived.shared, MLKEM_SHARED_BYTES);
    wipe(&derived, sizeof derived);
    return CRYPTO_OK;
}

/* Algorithm 18. */
static enum crypto_status mlkem_decaps(uint8_t *shared, const uint8_t *secret_key,
                                       const uint8_t *ciphertext)
{
    enum crypto_status status = mlkem_check_secret(secret_key);
    uint8_t public_key[PUBLIC_BYTES];
    struct {
        uint8_t message[MLKEM_ENCAPS_COINS], expected[CIPHERTEXT_BYTES];
        struct shared_and_coins derived;
    } secret;

    if (status != CRYPTO_OK) {
        memset(shared, 0, MLKEM_SHARED_BYTES);
        return status;
    }
    memcpy(public_key, secret_key + SECRET_PUBLIC_OFFSET, sizeof public_key);
    /* Public: it is the secret key's copy of the public key. */
    ct_declassify_bytes(public_key, sizeof public_key);

    decrypt(secret.message, secret_key, ciphertext);
    keccak_hash(&secret.derived, sizeof secret.derived, SHA3_512, secret.message,
                sizeof secret.message, secret_key + SECRET_HASH_OFFSET, HASH_BYTES);
    encrypt(secret.expected, public_key, secret.message, secret.derived.coins);
    keccak_hash(shared, MLKEM_SHARED_BYTES, SHAKE256, secret_key + SECRET_Z_OFFSET, POLY_SEED_BYTES,
                ciphertext, CIPHERTEXT_BYTES);
    ct_bytes_move(shared, secret.derived.shared, MLKEM_SHARED_BYTES,
                  ct_bytes_equal(secret.expected, ciphertext, CIPHERTEXT_BYTES));
    wipe(&secret, sizeof secret);
    return CRYPTO_OK;
}

const struct mlkem_set SET = {
    SET_NAME,         RANK,         PUBLIC_BYTES,       SECRET_BYTES,
    CIPHERTEXT_BYTES, mlkem_keygen, mlkem_check_public, mlkem_check_secret,
    mlkem_encaps,     mlkem_decaps,
};
