/* The limbs of every back end with one lane: machine words. kernels.h says what this must define.
 *
 * An element x is held as x R mod p, R = 2^(64 FP_WORDS), in little-endian words. Tight values are
 * below FP_TIGHT * p and loose ones below FP_LOOSE * p, which depend on the room above p:
 *
 *     room        tight  loose
 *     R > 32 p    2p     4p     no product needs a final subtraction    (SIKE)
 *     R > 8 p     p      2p                                             (CSIDH-1024)
 *     R > 2 p     p      p      loose additions reduce like the others  (CSIDH-512 and 2048) */
#ifndef ISOKEX_FIELD_LIMBS_SCALAR_H
#define ISOKEX_FIELD_LIMBS_SCALAR_H

#include "crypto/base/ct.h"
#include "crypto/field/instance.h"

_Static_assert(FP_LANES == 1, "a back end with several lanes needs a limb header of its own");

#if FP_WORD_BITS == 64
typedef uint64_t fp_limb;
#else
typedef uint32_t fp_limb;
#endif
typedef uint64_t fp_int;

static inline fp_int int_negative(fp_int x)
{
    return ct_barrier(0 - (x >> 63));
}

static inline fp_int int_product(fp_int x, fp_int y)
{
    return (fp_int)((int64_t)(int32_t)x * (int32_t)y);
}

static inline fp_int int_shift_down(fp_int x, unsigned count)
{
    return (fp_int)((int64_t)x >> count);
}

#endif
