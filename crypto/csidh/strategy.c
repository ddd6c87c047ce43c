#include "crypto/csidh/strategy.h"

static size_t range_index(size_t first, size_t end)
{
    return (end * (end - 1) >> 1) + first;
}

/* Dynamic programming over ranges, shortest first (De Feo, Jao and Plut, with unequal degrees). */
void strategy_plan(struct strategy *strategy, const struct step_costs *steps, size_t count)
{
    uint32_t best[STRATEGY_RANGES];

    for (size_t end = 1; end <= count; end++) {
        uint32_t clear_all = 0;

        best[range_index(end - 1, end)] = 0;
        for (size_t first = end - 1; first-- > 0;) {
            uint32_t least = UINT32_MAX, push[2] = {0, 0};
            uint32_t clear = clear_all += steps[first + 1].clear;

            for (size_t split = first + 1; split < end; split++) {
                push[0] += steps[split - 1].push[0];
                push[1] += steps[split - 1].push[1];

                uint32_t cost = clear + push[split + 1 < end] + best[range_index(first, split)] +
                                best[range_index(split, end)];
                if (cost < least) {
                    least = cost;
                    strategy->splits[range_index(first, end)] = (uint8_t)split;
                }
                clear -= steps[split].clear;
            }
            best[range_index(first, end)] = least;
        }
    }
}

size_t strategy_split(const struct strategy *strategy, size_t first, size_t end)
{
    return strategy->splits[range_index(first, end)];
}
