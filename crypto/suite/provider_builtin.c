#include "crypto/suite/provider.h"

const char *provider_name(void)
{
    return "built-in";
}

bool provider_has_mldsa(void)
{
    return false;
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

/* Callers ask provider_has_mldsa first, so that their refusal can name the cure. */

enum crypto_status provider_mldsa_public(uint8_t *public_key, const uint8_t *seed)
{
    (void)public_key, (void)seed;
    return CRYPTO_PROVIDER_FAILED;
}

enum crypto_status provider_mldsa_sign(uint8_t *signature, const uint8_t *seed, struct span message,
                                       const uint8_t *coins)
{
    (void)signature, (void)seed, (void)message, (void)coins;
    return CRYPTO_PROVIDER_FAILED;
}

enum crypto_status provider_mldsa_verify(const uint8_t *signature, const uint8_t *public_key,
                                         struct span message)
{
    (void)signature, (void)public_key, (void)message;
    return CRYPTO_PROVIDER_FAILED;
}
