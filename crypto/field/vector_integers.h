/* The types and integer operations of kernels.h on 256-bit vectors, for avx2 and ifma. */
#ifndef ISOKEX_FIELD_VECTOR_INTEGERS_H
#define ISOKEX_FIELD_VECTOR_INTEGERS_H

#include <stdint.h>

#include "crypto/field/instance.h"

/* An fp needs this alignment too. */
#define AVX2_VECTOR __attribute__((vector_size(32)))

typedef uint64_t fp_limb AVX2_VECTOR;
typedef fp_limb fp_int;

_Static_assert(sizeof(fp_limb) == FP_LANES * sizeof(uint64_t), "AVX2 has four lanes");

static inline fp_int int_negative(fp_int x)
{
    typedef int64_t signed_int AVX2_VECTOR;

    return (fp_int)((signed_int)x < 0);
}

static inline fp_int int_product(fp_int x, fp_int y)
{
    __asm__("vpmuldq %2, %1, %0" : "=x"(x) : "x"(x), "xm"(y));
    return x;
}

/* AVX2 has no arithmetic shift of 64 bits. */
static inline fp_int int_shift_down(fp_int x, unsigned count)
{
    const uint64_t sign = (uint64_t)1 << 63;

    return ((x ^ sign) >> count) - (sign >> count);
}

#endif
