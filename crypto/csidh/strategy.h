/* The cheapest order in which to get a round's kernels from one set of points.
 *
 * Points that hold the primes of steps [first, end) are copied. The copy is multiplied by the
 * primes of [split, end) and serves [first, split); the original is pushed through those isogenies
 * and serves the rest. Everything here is public. */
#ifndef ISOKEX_CSIDH_STRATEGY_H
#define ISOKEX_CSIDH_STRATEGY_H

#include <stddef.h>
#include <stdint.h>

#define STRATEGY_MAX_STEPS 74
#define STRATEGY_RANGES (STRATEGY_MAX_STEPS * (STRATEGY_MAX_STEPS + 1) / 2)

struct step_costs {
    uint16_t clear;   /* To multiply the copy by this step's prime. */
    uint16_t push[2]; /* To push through it the points for one later step, and for several. */
};

struct strategy {
    uint8_t splits[STRATEGY_RANGES];
};

void strategy_plan(struct strategy *strategy, const struct step_costs *steps, size_t count);

/* Needs first + 2 <= end <= count. */
size_t strategy_split(const struct strategy *strategy, size_t first, size_t end);

#endif
