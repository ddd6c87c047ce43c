/* Linked into a copy of the daemon: prints the seed of each CSIDH action. */
#include <sodium.h>
#include <stdio.h>

#include "crypto/csidh/csidh.h"
#include "tests/support/wrap.h"

WRAP(void, csidh_act_batch, const struct backend *backend, const struct csidh_space *space,
     const struct csidh_action *actions, size_t count)
{
    char hex[2 * CSIDH_SEED_BYTES + 1];

    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "seed %s\n",
                sodium_bin2hex(hex, sizeof hex, actions[i].seed, CSIDH_SEED_BYTES));
    __real_csidh_act_batch(backend, space, actions, count);
}
