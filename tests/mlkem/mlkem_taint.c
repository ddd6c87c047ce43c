#include <stdlib.h>

#include "crypto/mlkem/mlkem.h"
#include "tests/support/taint.h"

int main(void)
{
    uint8_t coins[MLKEM_KEYGEN_COINS] = {1}, public_key[MLKEM_PUBLIC_BYTES];
    uint8_t secret_key[MLKEM_SECRET_BYTES], ciphertext[MLKEM_CIPHERTEXT_BYTES];
    uint8_t shared[MLKEM_SHARED_BYTES];

    taint_secret(coins, sizeof coins);
    mlkem_keygen(public_key, secret_key, coins);
    if (mlkem_encaps(ciphertext, shared, public_key, coins) != CRYPTO_OK ||
        !taint_reached(shared, sizeof shared))
        return EXIT_FAILURE;

    /* The ciphertext stays tainted: whether it is rejected must not show either. */
    taint_secret(secret_key, sizeof secret_key);
    if (mlkem_decaps(shared, secret_key, ciphertext) != CRYPTO_OK ||
        !taint_reached(shared, sizeof shared))
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
