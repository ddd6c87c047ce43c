/* Choosing the back ends for a test. */
#ifndef ISOKEX_TESTS_SUPPORT_BACKENDS_H
#define ISOKEX_TESTS_SUPPORT_BACKENDS_H

#include <stdio.h>

#include "crypto/base/backend.h"

/* The fastest back end with one lane that this CPU runs. The first is always such a one. */
static inline const struct backend *fastest_scalar_backend(void)
{
    size_t index = BACKEND_COUNT - 1;

    while (backend_built(index)->lanes > 1 || !backend_runs_here(backend_built(index)))
        index--;
    return backend_built(index);
}

/* If this CPU lacks the back end, says so in a line that scripts/summary.py counts. */
static inline bool skip_backend(const struct backend *backend)
{
    if (!backend_runs_here(backend))
        printf("skipped: this CPU lacks the back end %s\n", backend->name);
    return !backend_runs_here(backend);
}

/* valgrind runs ADX on any CPU, AVX2 only where the CPU has it, and AVX-512 nowhere. */
static inline bool skip_backend_in_valgrind(const struct backend *backend)
{
    bool runs = backend->lanes == 1 || backend_runs_here(backend);

    if (!runs)
        printf("skipped: valgrind cannot run the back end %s\n", backend->name);
    return !runs;
}

#endif
