/* Under valgrind: no branch or address in ML-KEM depends on a secret, with either set of kernels,
 * and each operation declassifies only what is listed here. */
#include "crypto/base/ct.h"
#include "crypto/mlkem/mlkem.h"
#include "tests/support/need.h"
#include "tests/support/taint.h"

#define ROOM MLKEM_SECRET_BYTES(MLKEM_MAX_RANK) /* Enough for any key or ciphertext. */

static void check_secret(enum crypto_status status, const uint8_t shared[MLKEM_SHARED_BYTES])
{
    need(status == CRYPTO_OK, "an operation failed");
    need(taint_covers(shared, MLKEM_SHARED_BYTES), "a shared secret is public");
}

static void run(const struct backend *backend, const struct mlkem_set *set, bool kept)
{
    uint8_t coins[MLKEM_KEYGEN_COINS] = {1}, public_key[ROOM];
    uint8_t secret_key[ROOM], ciphertext[ROOM];
    uint8_t shared[MLKEM_SHARED_BYTES];
    struct mlkem_expanded room = {0}, *expanded = kept ? &room : NULL;

    taint_secret(coins, sizeof coins);
    mlkem_keygen(backend, set, public_key, secret_key, coins);
    /* The seed of the matrix, and then the whole public key. */
    taint_expect_declassified(POLY_SEED_BYTES + set->public_bytes, "mlkem_keygen");
    need(taint_covers(secret_key, MLKEM_PUBLIC_OFFSET(set->rank)), "a secret key is public");

    mlkem_expand(backend, set, &room, public_key);
    check_secret(mlkem_encaps(backend, set, ciphertext, shared, public_key, expanded, coins),
                 shared);
    taint_expect_declassified(0, "mlkem_encaps");

    /* A valid ciphertext and then an altered one. Which of the two it was must stay secret. */
    taint_secret(secret_key, sizeof secret_key);
    for (int i = 0; i < 2; i++, ciphertext[0] ^= 1) {
        check_secret(mlkem_decaps(backend, set, shared, secret_key, expanded, ciphertext), shared);
        /* Whether the secret key is undamaged, and its copy of the public key if that is read. */
        taint_expect_declassified(sizeof(ct_mask) + (kept ? 0 : set->public_bytes), "mlkem_decaps");
    }
    need(!taint_reached(&room, sizeof room), "an expanded key holds a secret");
}

int main(void)
{
    const struct backend *backends[] = {backend_choose("portable"), backend_choose("avx2")};

#ifdef __x86_64__
    need(backends[1] != NULL || !__builtin_cpu_supports("avx2"), "the AVX2 kernels were left out");
#endif
    for (size_t i = 0; i < 2 && backends[i] != NULL; i++) {
        for (int kept = 0; kept < 2; kept++) {
            run(backends[i], &mlkem768, kept);
            run(backends[i], &mlkem1024, kept);
        }
    }
    return EXIT_SUCCESS;
}
