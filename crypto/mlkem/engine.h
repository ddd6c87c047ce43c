/* What mlkem.c gives dispatch.c: the functions of mlkem.h for one size on one set of kernels. */
#ifndef ISOKEX_MLKEM_ENGINE_H
#define ISOKEX_MLKEM_ENGINE_H

#include "crypto/mlkem/mlkem.h"

struct mlkem_engine {
    void (*keygen)(uint8_t *public_key, uint8_t *secret_key, const uint8_t *coins);
    enum crypto_status (*check_public)(const uint8_t *public_key);
    enum crypto_status (*check_secret)(const uint8_t *secret_key);
    void (*expand)(struct mlkem_expanded *expanded, const uint8_t *public_key);
    enum crypto_status (*encaps)(uint8_t *ciphertext, uint8_t *shared, const uint8_t *public_key,
                                 const struct mlkem_expanded *expanded, const uint8_t *coins);
    enum crypto_status (*decaps)(uint8_t *shared, const uint8_t *secret_key,
                                 const struct mlkem_expanded *expanded, const uint8_t *ciphertext);
};

#endif
