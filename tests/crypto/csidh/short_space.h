/* A key space cut down to one round, for tests that need every path but not a right answer. */
#ifndef ISOKEX_TESTS_CRYPTO_CSIDH_SHORT_SPACE_H
#define ISOKEX_TESTS_CRYPTO_CSIDH_SHORT_SPACE_H

#include "crypto/csidh/csidh.h"
#include "crypto/curve/prime_batch.h"

struct short_space {
    struct csidh_space space;
    struct csidh_set set;
    struct small_prime primes[CSIDH_MAX_KEY_BYTES];
    struct prime_batch batches[CSIDH_MAX_KEY_BYTES];
    uint8_t bounds[CSIDH_MAX_KEY_BYTES];
};

/* Gives `count` batches from `first` on the bound 1, and the others 0. With cut_chains, the others'
 * primes all get the chain for 3, which makes a round much shorter and its result nonsense. */
void short_space_init(struct short_space *r, const struct csidh_space *space, size_t first,
                      size_t count, bool cut_chains);

#endif
