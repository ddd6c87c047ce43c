/* The constant-time methods of applying a key. All share one loop and one round, and differ little:
 *
 * CTIDH        Banegas et al. (2021). A secret chooses each step's prime within a batch.
 * OAYT         Onuki, Aikawa, Yamazaki and Takagi (2019). The same, with batches of one prime.
 * MCR          Meyer, Campos and Reith (2019). No exponent is negative, so a round needs one point.
 * Dummy-free   Cervantes-Vazquez et al. (2019). After an exponent's own steps, the rest go forwards
 *              and backwards in turn and cancel, so every isogeny counts towards the result. */
#ifndef ISOKEX_CSIDH_METHODS_H
#define ISOKEX_CSIDH_METHODS_H

#include "crypto/base/keccak.h"
#include "crypto/csidh/csidh.h"
#include "crypto/curve/point.h"

/* Moves e to [exponents]e for every job, by the space's method, and overwrites the exponents.
 * The running time depends on the coins and the space, and on nothing else. */
void method_run(curve *e, int8_t exponents[JOBS][SMALL_PRIMES], const struct csidh_space *space,
                struct keccak coins[JOBS]) PER_LAYOUT(method_run);

#endif
