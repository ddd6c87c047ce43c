/* Clearing a round's cofactor without work that the key then throws away. */
#ifndef ISOKEX_CSIDH_DUMMY_FREE_H
#define ISOKEX_CSIDH_DUMMY_FREE_H

#include "crypto/csidh/round.h"

/* Leaves each live step's prime in the point of its sign, and no other prime in either point.
 * points_clear_cofactor multiplies both points and masks one product away, so a fault there that
 * changed nothing would betray a sign. This exchanges the points and multiplies one.
 * Needs a space whose batches are single primes. */
void dummy_free_clear_cofactor(fp_pair points[2], const struct csidh_space *space,
                               const struct step *steps, size_t count, const curve *e)
    PER_LAYOUT(dummy_free_clear_cofactor);

#endif
