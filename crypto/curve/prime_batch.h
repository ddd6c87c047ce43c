/* Tables about the small primes l that divide p + 1: their addition chains, and how best to compute
 * their isogenies. crypto/gen/tables/csidh_costs.py chooses the values. */
#ifndef ISOKEX_CURVE_PRIME_BATCH_H
#define ISOKEX_CURVE_PRIME_BATCH_H

#include <stdint.h>

/* A shortest differential addition chain starts from (a, b, a + b) = (1, 2, 3). Each step exchanges
 * a and b if its bit is set, lowest bit first, and moves on to (b, a + b, a + 2b). */
struct small_prime {
    uint16_t value;
    uint32_t chain; /* The steps' bits, below a leading 1. */
};

/* How an isogeny of degree l covers the (l - 1) / 2 pairs of points +-P in its kernel. Square-root
 * Velu takes 2 * babies pairs at a time, which is called a row, for as many rows as fit. Velu's
 * formulas take the rest, which are called singles. With no rows, they take all. */
struct isogeny_shape {
    uint8_t babies;
    uint8_t rows, singles; /* The most that any prime of the batch needs. */
};

#define ISOGENY_SHAPES 5

/* Costs are in multiplications, and only their ratios matter. */
struct batch_plan {
    /* By the number of points pushed through the isogeny. The last also serves larger numbers. */
    struct isogeny_shape shapes[ISOGENY_SHAPES];
    uint16_t clear_cost;   /* Of multiplying one point by the prime. */
    uint16_t push_cost[2]; /* Of pushing one more point, and two more. */
};

/* A batch in CTIDH's sense: consecutive primes, in rising order, of which the key chooses one for
 * each step. In a batch of one the prime is public, so the code skips its masks. */
struct prime_batch {
    const struct small_prime *primes;
    uint8_t count;
    uint8_t fewest_steps, most_steps; /* Among the primes' chains. */
    struct batch_plan plans[2];       /* For stacked jobs, and for a spread one. */
};

#endif
