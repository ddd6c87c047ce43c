#include "tests/support/taint.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

void taint_secret(const void *bytes, size_t size)
{
    if (!RUNNING_ON_VALGRIND) {
        fputs("a taint test must run under valgrind\n", stderr);
        abort();
    }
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

void taint_clear(const void *bytes, size_t size)
{
    (void)VALGRIND_MAKE_MEM_DEFINED(bytes, size);
}

/* The linker sends the shipped objects' declassifications here. */
void __wrap_ct_declassify_bytes(void *bytes, size_t size);
void __wrap_ct_declassify_bytes(void *bytes, size_t size)
{
    taint_clear(bytes, size);
}
