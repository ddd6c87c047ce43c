#include "crypto/suite/provider.h"

const struct mldsa_functions *const provider_mldsa = NULL;

const char *provider_name(void)
{
    return "built-in";
}

bool provider_check(struct fault *fault)
{
    (void)fault;
    return true;
}

enum crypto_status provider_mlkem_keygen(uint8_t *public_key, uint8_t *secret_key,
                                         const uint8_t *coins)
{
    mlkem_keygen(public_key, secret_key, coins);
    return CRYPTO_OK;
}

enum crypto_status provider_mlkem_encaps(uint8_t *ciphertext, uint8_t *shared,
                                         const uint8_t *public_key, const uint8_t *coins)
{
    return mlkem_encaps(ciphertext, shared, public_key, coins);
}

enum crypto_status provider_mlkem_decaps(uint8_t *shared, const uint8_t *secret_key,
                                         const uint8_t *ciphertext)
{
    return mlkem_decaps(shared, secret_key, ciphertext);
}
