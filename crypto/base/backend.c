#include "crypto/base/backend.h"

#include <string.h>

#include "crypto/base/cpu.h"

static const struct backend backends[BACKEND_COUNT] = {BACKEND_ROWS};

const struct backend *backend_built(size_t index)
{
    return index < BACKEND_COUNT ? &backends[index] : NULL;
}

bool backend_runs_here(const struct backend *backend)
{
    return (backend->needs & ~cpu_features()) == 0;
}

const struct backend *backend_choose(const char *name)
{
    for (size_t i = BACKEND_COUNT; i-- > 0;) {
        if ((name == NULL || strcmp(name, backends[i].name) == 0) &&
            backend_runs_here(&backends[i]))
            return &backends[i];
    }
    return NULL;
}
