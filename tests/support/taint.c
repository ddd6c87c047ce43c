#include "tests/support/taint.h"

#include <stdint.h>
#include <valgrind/memcheck.h>

#include "tests/support/need.h"
#include "tests/support/wrap.h"

size_t taint_declassified;

void taint_secret(const void *bytes, size_t size)
{
    need(RUNNING_ON_VALGRIND, "a taint test must run under valgrind");
    (void)VALGRIND_MAKE_MEM_UNDEFINED(bytes, size);
}

bool taint_reached(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t undefined_bits = 0;
        if (VALGRIND_GET_VBITS((const uint8_t *)bytes + i, &undefined_bits, 1) == 1 &&
            undefined_bits != 0)
            return true;
    }
    return false;
}

bool taint_covers(const void *bytes, size_t size)
{
    size_t covered = 0;

    while (covered < size && taint_reached((const uint8_t *)bytes + covered, 1))
        covered++;
    return size > 0 && covered == size;
}

void taint_expect_declassified(size_t allowed, const char *operation)
{
    if (taint_declassified != allowed) {
        fprintf(stderr, "%s declassified %zu bytes in place of %zu\n", operation,
                taint_declassified, allowed);
        exit(EXIT_FAILURE);
    }
    taint_declassified = 0;
}

void taint_clear(const void *bytes, size_t size)
{
    (void)VALGRIND_MAKE_MEM_DEFINED(bytes, size);
}

/* The linker sends the shipped objects' declassifications here. */
WRAP(void, ct_declassify_bytes, void *bytes, size_t size)
{
    taint_declassified += size;
    taint_clear(bytes, size);
}
