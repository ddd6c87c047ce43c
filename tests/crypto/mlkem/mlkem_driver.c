/* Usage: mlkem_driver {768,1024} BACKEND. Encapsulation and decapsulation reply twice: from the
 * key's bytes, and then from its expanded form. */
#include <string.h>

#include "crypto/mlkem/mlkem.h"
#include "tests/support/lines.h"

#define ROOM MLKEM_SECRET_BYTES(MLKEM_MAX_RANK) /* Enough for any key or ciphertext. */

static const struct mlkem_set *set;
static const struct backend *backend;

static void keygen(void)
{
    uint8_t public_key[ROOM], secret_key[ROOM];

    mlkem_keygen(backend, set, public_key, secret_key, line_exactly(MLKEM_KEYGEN_COINS));
    line_reply(secret_key, set->secret_bytes);
    line_reply(public_key, set->public_bytes);
}

static void encaps(void)
{
    const uint8_t *public_key = line_exactly(set->public_bytes);
    const uint8_t *coins = line_exactly(MLKEM_ENCAPS_COINS);
    uint8_t ciphertext[ROOM], shared[MLKEM_SHARED_BYTES];
    struct mlkem_expanded expanded;

    mlkem_expand(backend, set, &expanded, public_key);
    for (int kept = 0; kept < 2; kept++) {
        memset(ciphertext, 0xa5, sizeof ciphertext);
        memset(shared, 0xa5, sizeof shared);
        line_reply_status(mlkem_encaps(backend, set, ciphertext, shared, public_key,
                                       kept ? &expanded : NULL, coins));
        line_reply(ciphertext, set->ciphertext_bytes);
        line_reply(shared, sizeof shared);
    }
}

static void decaps(void)
{
    const uint8_t *secret_key = line_exactly(set->secret_bytes);
    const uint8_t *ciphertext = line_exactly(set->ciphertext_bytes);
    uint8_t shared[MLKEM_SHARED_BYTES];
    struct mlkem_expanded expanded;

    /* On the portable back end, since every back end must be able to use any other's. */
    mlkem_expand(backend_built(0), set, &expanded, secret_key + MLKEM_PUBLIC_OFFSET(set->rank));
    for (int kept = 0; kept < 2; kept++) {
        memset(shared, 0xa5, sizeof shared);
        line_reply_status(
            mlkem_decaps(backend, set, shared, secret_key, kept ? &expanded : NULL, ciphertext));
        line_reply(shared, sizeof shared);
    }
}

int main(int argc, char **argv)
{
    static const struct line_command commands[] = {
        {"keygen", keygen}, {"encaps", encaps}, {"decaps", decaps}, {NULL, NULL}};

    if (argc != 3 || (backend = backend_choose(argv[2])) == NULL)
        return 2;
    set = strcmp(argv[1], "1024") == 0 ? &mlkem1024 : &mlkem768;
    return line_serve(commands);
}
