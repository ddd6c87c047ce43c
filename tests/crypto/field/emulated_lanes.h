/* The limbs of the back end that -Dtest_lanes adds: 64-bit integers, in vectors of any width. */
#ifndef ISOKEX_TESTS_CRYPTO_FIELD_EMULATED_LANES_H
#define ISOKEX_TESTS_CRYPTO_FIELD_EMULATED_LANES_H

#include <stdint.h>

#include "crypto/field/instance.h"

typedef uint64_t fp_limb __attribute__((vector_size(8 * FP_LANES)));
typedef int64_t signed_int __attribute__((vector_size(8 * FP_LANES)));
typedef fp_limb fp_int;

#define int_shift_down(x, count) ((fp_int)((signed_int)(x) >> (count)))
#define int_negative(x) int_shift_down(x, 63)
#define int_product(x, y) ((x) * (y))

#endif
