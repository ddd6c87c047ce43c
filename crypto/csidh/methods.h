/* The ways to walk a key. Each moves e to [exponents]e for every job, and spends the exponents.
 * Its running time may depend on the coins and the space, and on nothing else. */
#ifndef ISOKEX_CSIDH_METHODS_H
#define ISOKEX_CSIDH_METHODS_H

#include "crypto/base/keccak.h"
#include "crypto/csidh/csidh.h"
#include "crypto/curve/point.h"

typedef void method(curve *e, int8_t exponents[JOBS][CSIDH_PRIMES], const struct csidh_space *space,
                    struct keccak coins[JOBS]);

/* CTIDH (Banegas et al. 2021). Takes any key within the batches' bounds. */
method ctidh PER_LAYOUT(ctidh);

#endif
