/* The coin that makes some steps fail on purpose, so that every step in a batch has the same chance
 * of success. round.h says why. */
#ifndef ISOKEX_CSIDH_FAILURE_COIN_H
#define ISOKEX_CSIDH_FAILURE_COIN_H

#include "crypto/base/ct.h"

/* For uniform `random`, holds with chance (1 - 1/smallest) / (1 - 1/degree) if the step is real,
 * and 1 - 1/smallest if not, to within 2^-64. Needs smallest <= degree < 2^16. */
static inline ct_mask coin_toss(uint64_t random, uint32_t smallest, uint32_t degree, ct_mask real)
{
    uint32_t heads = (smallest - 1) * degree;
    uint32_t sides = smallest * (degree - (uint32_t)(real.bits & 1));
    uint64_t low = (random & UINT32_MAX) * sides, high = (random >> 32) * sides;

    return ct_less((high + (low >> 32)) >> 32, heads);
}

#endif
