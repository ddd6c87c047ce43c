/* Choosing a back end by its lanes. */
#ifndef ISOKEX_TESTS_SUPPORT_BACKENDS_H
#define ISOKEX_TESTS_SUPPORT_BACKENDS_H

#include "crypto/base/backend.h"

/* The fastest back end with one lane that this CPU runs. The first is always such a one. */
static inline const struct backend *fastest_scalar_backend(void)
{
    size_t index = BACKEND_COUNT - 1;

    while (backend_built(index)->lanes > 1 || !backend_runs_here(backend_built(index)))
        index--;
    return backend_built(index);
}

#endif
