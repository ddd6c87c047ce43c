/* Which field kernels to run. A program chooses once, and passes the choice to every scheme. */
#ifndef ISOKEX_BASE_BACKEND_H
#define ISOKEX_BASE_BACKEND_H

#include <stdbool.h>
#include <stddef.h>

#define BACKEND_MAX_LANES 4

enum scalar_kernels {
    KERNELS_PORTABLE,
    KERNELS_ADX,
    KERNELS_AARCH64,
};

struct backend {
    const char *name;
    enum scalar_kernels scalar;
    bool avx2_lanes;
};

/* The back ends in this build, slowest first; NULL past the last. The CPU may lack some.
 * Tests force one this way, since valgrind runs ADX but hides it in CPUID. */
const struct backend *backend_built(size_t index);

bool backend_runs_here(const struct backend *backend);

/* The fastest back end of that name which this CPU runs, or NULL. A NULL name means any. */
const struct backend *backend_choose(const char *name);

#endif
