/* Clearing a round's cofactor for the dummy-free method, in which no result may be thrown away. */
#ifndef ISOKEX_CSIDH_DUMMY_FREE_H
#define ISOKEX_CSIDH_DUMMY_FREE_H

#include "crypto/csidh/round.h"

/* Leaves each live step's prime in the point of its sign, and no other prime in either point.
 * points_clear_cofactor will not do: it multiplies both points and masks one product away, so an
 * injected fault that left the result unchanged would reveal a sign. This swaps the points by the
 * sign, and multiplies only one.
 * Needs a space whose batches are single primes. */
void dummy_free_clear_cofactor(fp_pair points[2], const struct csidh_space *space,
                               const struct step *steps, size_t count, const curve *e)
    PER_LAYOUT(dummy_free_clear_cofactor);

#endif
