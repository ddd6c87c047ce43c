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
                                         const struct mlkem_set *set, const uint8_t *coins)
{
    set->keygen(public_key, secret_key, coins);
    return CRYPTO_OK;
}

enum crypto_status provider_mlkem_encaps(uint8_t *ciphertext, uint8_t *shared,
                                         const struct mlkem_set *set, const uint8_t *public_key,
                                         const uint8_t *coins)
{
    return set->encaps(ciphertext, shared, public_key, coins);
}

enum crypto_status provider_mlkem_decaps(uint8_t *shared, const struct mlkem_set *set,
                                         const uint8_t *secret_key, const uint8_t *ciphertext)
{
    return set->decaps(shared, secret_key, ciphertext);
}
