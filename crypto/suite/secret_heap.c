#include "crypto/suite/secret_heap.h"

#include <stdlib.h>

#include "crypto/base/ct.h"

static void *allocate(size_t size)
{
    return calloc(1, size);
}

static void release(void *bytes, size_t size)
{
    if (bytes != NULL)
        wipe(bytes, size);
    free(bytes);
}

struct secret_heap secret_heap = {allocate, release};
