#include <string.h>

#include "crypto/mlkem/mlkem.h"
#include "crypto/mlkem/poly.h"
#include "tests/support/lines.h"

#define ROOM MLKEM_SECRET_BYTES(4) /* Enough for any key or ciphertext. */

static const struct mlkem_set *set; /* The first argument is 768 or 1024. */

static void keygen(void)
{
    uint8_t public_key[ROOM], secret_key[ROOM];

    set->keygen(public_key, secret_key, line_exactly(MLKEM_KEYGEN_COINS));
    line_reply(secret_key, set->secret_bytes);
    line_reply(public_key, set->public_bytes);
}

static void encaps(void)
{
    const uint8_t *public_key = line_exactly(set->public_bytes);
    uint8_t ciphertext[ROOM], shared[MLKEM_SHARED_BYTES];

    line_reply_status(
        set->encaps(ciphertext, shared, public_key, line_exactly(MLKEM_ENCAPS_COINS)));
    line_reply(ciphertext, set->ciphertext_bytes);
    line_reply(shared, sizeof shared);
}

static void decaps(void)
{
    const uint8_t *secret_key = line_exactly(set->secret_bytes);
    uint8_t shared[MLKEM_SHARED_BYTES];

    line_reply_status(set->decaps(shared, secret_key, line_exactly(set->ciphertext_bytes)));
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

int main(int argc, char **argv)
{
    static const struct line_command commands[] = {{"keygen", keygen},
                                                   {"encaps", encaps},
                                                   {"decaps", decaps},
                                                   {"poly", transform},
                                                   {NULL, NULL}};

    set = argc > 1 && strcmp(argv[1], "1024") == 0 ? &mlkem1024 : &mlkem768;
    return line_serve(commands);
}
