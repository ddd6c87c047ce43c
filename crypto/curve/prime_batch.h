/* What the generator knows about the small primes. crypto/gen/tables/csidh_costs.py chooses the
 * values. */
#ifndef ISOKEX_CURVE_PRIME_BATCH_H
#define ISOKEX_CURVE_PRIME_BATCH_H

#include <stdint.h>

/* A shortest differential addition chain starts from (a, b, a + b) = (1, 2, 3). Each step exchanges
 * a and b if its bit is set, lowest bit first, and moves on to (b, a + b, a + 2b). */
struct small_prime {
    uint16_t value;
    uint32_t chain; /* The steps' bits, below a leading 1. */
};

/* How an isogeny of degree l covers the (l - 1) / 2 pairs of points in its kernel: by rows of
 * 2 * babies pairs, as many as fit, and the rest singly. Velu's formulas have no rows. */
struct isogeny_shape {
    uint8_t babies;
    uint8_t rows, singles; /* The most that any prime of the batch needs. */
};

#define ISOGENY_SHAPES 5

/* Costs are in multiplications, and only their ratios matter. */
struct batch_plan {
    struct isogeny_shape shapes[ISOGENY_SHAPES]; /* By points pushed; the last serves for more. */
    uint16_t clear_cost;                         /* Of multiplying one point by the prime. */
    uint16_t push_cost[2];                       /* Of pushing one more point, and two more. */
};

/* Consecutive primes, rising, among which a secret chooses. A batch of one is a public prime, and
 * pays for no masks. */
struct prime_batch {
    const struct small_prime *primes;
    uint8_t count;
    uint8_t fewest_steps, most_steps; /* Among the primes' chains. */
    struct batch_plan plans[2];       /* By LAYOUT_SPREAD. */
};

#endif
