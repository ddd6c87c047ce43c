/* Under valgrind: no branch or address in ML-KEM depends on a secret, and each operation
 * declassifies only what is listed here. */
#include "crypto/base/ct.h"
#include "crypto/mlkem/mlkem.h"
#include "crypto/mlkem/poly.h"
#include "tests/support/need.h"
#include "tests/support/taint.h"

#define ROOM MLKEM_SECRET_BYTES(4) /* Enough for any key or ciphertext. */

static void check_secret(enum crypto_status status, const uint8_t shared[MLKEM_SHARED_BYTES])
{
    need(status == CRYPTO_OK, "an operation failed");
    need(taint_covers(shared, MLKEM_SHARED_BYTES), "a shared secret is public");
}

static void run(const struct mlkem_set *set)
{
    uint8_t coins[MLKEM_KEYGEN_COINS] = {1}, public_key[ROOM];
    uint8_t secret_key[ROOM], ciphertext[ROOM];
    uint8_t shared[MLKEM_SHARED_BYTES];

    taint_secret(coins, sizeof coins);
    set->keygen(public_key, secret_key, coins);
    /* The seed of the matrix, and then the whole public key. */
    taint_expect_declassified(POLY_SEED_BYTES + set->public_bytes, "mlkem_keygen");

    check_secret(set->encaps(ciphertext, shared, public_key, coins), shared);
    taint_expect_declassified(0, "mlkem_encaps");

    /* A valid ciphertext and then an altered one. Which of the two it was must stay secret. */
    taint_secret(secret_key, sizeof secret_key);
    for (int i = 0; i < 2; i++, ciphertext[0] ^= 1) {
        check_secret(set->decaps(shared, secret_key, ciphertext), shared);
        /* Whether the secret key is undamaged, and its copy of the public key. */
        taint_expect_declassified(sizeof(ct_mask) + set->public_bytes, "mlkem_decaps");
    }
}

int main(void)
{
    run(&mlkem768);
    run(&mlkem1024);
    return EXIT_SUCCESS;
}
