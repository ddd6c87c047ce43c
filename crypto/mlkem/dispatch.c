/* The parameter sets, and the choice of kernels for each call. */
#include "crypto/base/cpu.h"
#include "crypto/mlkem/engine.h"

extern const struct mlkem_engine mlkem768_portable, mlkem768_avx2;
extern const struct mlkem_engine mlkem1024_portable, mlkem1024_avx2;

#ifdef __x86_64__
#define ENGINES(set) &set##_portable, &set##_avx2
#else
#define ENGINES(set) &set##_portable, NULL
#endif
#define SIZES(k) k, MLKEM_PUBLIC_BYTES(k), MLKEM_SECRET_BYTES(k), MLKEM_CIPHERTEXT_BYTES(k)

const struct mlkem_set mlkem768 = {"ML-KEM-768", SIZES(3), ENGINES(mlkem768)};
const struct mlkem_set mlkem1024 = {"ML-KEM-1024", SIZES(4), ENGINES(mlkem1024)};

static const struct mlkem_engine *engine(const struct backend *backend, const struct mlkem_set *set)
{
    return backend->needs & CPU_AVX2 ? set->avx2 : set->portable;
}

void mlkem_keygen(const struct backend *backend, const struct mlkem_set *set, uint8_t *public_key,
                  uint8_t *secret_key, const uint8_t *coins)
{
    engine(backend, set)->keygen(public_key, secret_key, coins);
}

enum crypto_status mlkem_check_public(const struct mlkem_set *set, const uint8_t *public_key)
{
    return set->portable->check_public(public_key);
}

enum crypto_status mlkem_check_secret(const struct mlkem_set *set, const uint8_t *secret_key)
{
    return set->portable->check_secret(secret_key);
}

void mlkem_expand(const struct backend *backend, const struct mlkem_set *set,
                  struct mlkem_expanded *expanded, const uint8_t *public_key)
{
    engine(backend, set)->expand(expanded, public_key);
}

enum crypto_status mlkem_encaps(const struct backend *backend, const struct mlkem_set *set,
                                uint8_t *ciphertext, uint8_t *shared, const uint8_t *public_key,
                                const struct mlkem_expanded *expanded, const uint8_t *coins)
{
    return engine(backend, set)->encaps(ciphertext, shared, public_key, expanded, coins);
}

enum crypto_status mlkem_decaps(const struct backend *backend, const struct mlkem_set *set,
                                uint8_t *shared, const uint8_t *secret_key,
                                const struct mlkem_expanded *expanded, const uint8_t *ciphertext)
{
    return engine(backend, set)->decaps(shared, secret_key, expanded, ciphertext);
}
