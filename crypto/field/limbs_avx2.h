/* The limbs of the avx2 back end: signed integers held in doubles, four to a vector.
 * kernels.h says what this must define, and crypto/gen/lanes/double_limbs.py has the bounds. */
#ifndef ISOKEX_FIELD_LIMBS_AVX2_H
#define ISOKEX_FIELD_LIMBS_AVX2_H

#include "crypto/field/vector_integers.h"

typedef double fp_doubles AVX2_VECTOR; /* An fp_limb holds their bits. */

/* For fp_butterfly_pairs of spread.h. */
static inline void limbs_butterfly_pairs(fp_limb r[FP_LIMBS], const fp_limb a[FP_LIMBS])
{
    const fp_limb odd_signs = {0, (uint64_t)1 << 63, 0, (uint64_t)1 << 63};

#pragma GCC unroll 12
    for (unsigned i = 0; i < FP_LIMBS; i++) {
        fp_limb swapped = __builtin_shufflevector(a[i], a[i], 1, 0, 3, 2);
        r[i] = (fp_limb)((fp_doubles)swapped + (fp_doubles)(a[i] ^ odd_signs));
    }
}

/* For fp_butterfly_halves of spread.h. */
#define HAS_LIMBS_BUTTERFLY_HALVES 1
static inline void limbs_butterfly_halves(fp_limb r[FP_LIMBS], const fp_limb a[FP_LIMBS])
{
    const fp_limb upper_signs = {0, 0, (uint64_t)1 << 63, (uint64_t)1 << 63};

#pragma GCC unroll 12
    for (unsigned i = 0; i < FP_LIMBS; i++) {
        fp_limb swapped = __builtin_shufflevector(a[i], a[i], 2, 3, 0, 1);
        r[i] = (fp_limb)((fp_doubles)swapped + (fp_doubles)(a[i] ^ upper_signs));
    }
}

/* For fp_is_zero. What fp_add gives is smaller than p, and its limbs are smaller than the base. So
 * it is 0 mod p only if every limb is 0 or -0. */
#define LIMB_BITS_CLEAR_IN_ZERO (UINT64_MAX >> 1)

#endif
