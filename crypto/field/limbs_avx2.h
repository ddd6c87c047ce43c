/* The limbs of the avx2 back end: signed integers held in doubles, four to a vector.
 * kernels.h says what this must define, and crypto/gen/lanes/double_limbs.py has the bounds. */
#ifndef ISOKEX_FIELD_LIMBS_AVX2_H
#define ISOKEX_FIELD_LIMBS_AVX2_H

#include <stdint.h>

#include "crypto/field/instance.h"

/* An fp needs this alignment too. */
#define AVX2_VECTOR __attribute__((vector_size(32)))

typedef uint64_t fp_limb AVX2_VECTOR; /* The bits of the doubles. */
typedef double fp_doubles AVX2_VECTOR;
typedef fp_limb fp_int;

_Static_assert(sizeof(fp_doubles) == FP_LANES * sizeof(double), "AVX2 has four lanes");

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

/* (x0 + x1, x0 - x1, x2 + x3, x2 - x3), for spread.h. */
static inline fp_limb limb_butterfly_pairs(fp_limb x)
{
    const fp_limb odd_signs = {0, (uint64_t)1 << 63, 0, (uint64_t)1 << 63};
    fp_limb swapped = __builtin_shufflevector(x, x, 1, 0, 3, 2);

    return (fp_limb)((fp_doubles)swapped + (fp_doubles)(x ^ odd_signs));
}

#endif
