#include <string.h>

#include "crypto/mlkem/mlkem.h"
#include "crypto/mlkem/poly.h"
#include "tests/support/lines.h"

static void keygen(void)
{
    uint8_t public_key[MLKEM_PUBLIC_BYTES], secret_key[MLKEM_SECRET_BYTES];

    mlkem_keygen(public_key, secret_key, line_exactly(MLKEM_KEYGEN_COINS));
    line_reply(secret_key, sizeof secret_key);
    line_reply(public_key, sizeof public_key);
}

static void encaps(void)
{
    const uint8_t *public_key = line_exactly(MLKEM_PUBLIC_BYTES);
    uint8_t ciphertext[MLKEM_CIPHERTEXT_BYTES], shared[MLKEM_SHARED_BYTES];

    line_reply_status(
        mlkem_encaps(ciphertext, shared, public_key, line_exactly(MLKEM_ENCAPS_COINS)));
    line_reply(ciphertext, sizeof ciphertext);
    line_reply(shared, sizeof shared);
}

static void decaps(void)
{
    const uint8_t *secret_key = line_exactly(MLKEM_SECRET_BYTES);
    uint8_t shared[MLKEM_SHARED_BYTES];

    line_reply_status(mlkem_decaps(shared, secret_key, line_exactly(MLKEM_CIPHERTEXT_BYTES)));
    line_reply(shared, sizeof shared);
}

static void transform(void)
{
    const char *name = line_word();
    poly r;

    memcpy(&r, line_exactly(sizeof r), sizeof r);
    if (strcmp(name, "ntt") == 0)
        poly_ntt(&r);
    else if (strcmp(name, "inverse") == 0)
        poly_inverse_ntt(&r);
    else if (strcmp(name, "reduce") == 0)
        poly_reduce(&r);
    else
        poly_compress(&r, (unsigned)line_number());
    line_reply(&r, sizeof r);
}

int main(void)
{
    static const struct line_command commands[] = {{"keygen", keygen},
                                                   {"encaps", encaps},
                                                   {"decaps", decaps},
                                                   {"poly", transform},
                                                   {NULL, NULL}};

    return line_serve(commands);
}
