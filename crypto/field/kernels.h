/* What a back end supplies. Schemes call the wrappers in fp.h, which give the equations.
 *
 * Scalar kernels hold x R mod p, R = 2^(64 FP_WORDS), in little-endian words. The bounds follow the
 * room above p, and are FP_TIGHT * p and FP_LOOSE * p, exclusive:
 *
 *     room        tight  loose
 *     R > 32 p    2p     4p     no product needs a final subtraction    (SIKE)
 *     R > 8 p     p      2p                                             (CSIDH-1024)
 *     R > 2 p     p      p      loose additions reduce like the others  (CSIDH-512 and 2048)
 *
 * Lane kernels hold signed limbs in doubles; crypto/gen/lanes/double_limbs.py has their bounds. */
#ifndef ISOKEX_FIELD_KERNELS_H
#define ISOKEX_FIELD_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "crypto/field/instance.h"

#if FP_LANES == 4
typedef uint64_t fp_limb __attribute__((vector_size(32))); /* So an fp needs 32-byte alignment. */
typedef double fp_doubles __attribute__((vector_size(32)));
#elif FP_WORD_BITS == 64
typedef uint64_t fp_limb;
#else
typedef uint32_t fp_limb;
#endif

typedef struct {
    fp_limb limb[FP_LIMBS];
} fp;

void fp_mul_kernel(fp *r, const fp *a, const fp *b) PER_INSTANCE(fp_mul);
void fp_sqr_kernel(fp *r, const fp *a) PER_INSTANCE(fp_sqr);
void fp_mul_add_kernel(fp *r, const fp *a, const fp *b, const fp *c, const fp *d)
    PER_INSTANCE(fp_mul_add);
void fp_mul_sub_kernel(fp *r, const fp *a, const fp *b, const fp *c, const fp *d)
    PER_INSTANCE(fp_mul_sub);
void fp_dot_kernel(fp *r, const fp *a, const fp *b, size_t count) PER_INSTANCE(fp_dot);
void fp_add_kernel(fp *r, const fp *a, const fp *b) PER_INSTANCE(fp_add);
void fp_sub_kernel(fp *r, const fp *a, const fp *b) PER_INSTANCE(fp_sub);
void fp_add_loose_kernel(fp *r, const fp *a, const fp *b) PER_INSTANCE(fp_add_loose);
void fp_sub_loose_kernel(fp *r, const fp *a, const fp *b) PER_INSTANCE(fp_sub_loose);
void fp_add_sub_loose_kernel(fp *sum, fp *difference, const fp *a, const fp *b)
    PER_INSTANCE(fp_add_sub_loose);

#if FP_HAS_FP2_KERNELS
/* r = a * b and r = a^2 in F_p(i), i^2 = -1. Each argument points to two consecutive elements: the
 * real part, then the imaginary.  Take loose factors; r may alias a or b. */
void fp2_mul_kernel(fp *r, const fp *a, const fp *b) PER_INSTANCE(fp2_mul_kernel);
void fp2_sqr_kernel(fp *r, const fp *a) PER_INSTANCE(fp2_sqr_kernel);

#if FP_LANES == 4
/* The same for one fp whose lanes are two elements of F_p(i): real, imaginary, real, imaginary. */
void fp2_pair_mul_kernel(fp *r, const fp *a, const fp *b) PER_INSTANCE(fp2_pair_mul_kernel);
void fp2_pair_sqr_kernel(fp *r, const fp *a) PER_INSTANCE(fp2_pair_sqr_kernel);
#endif
#endif

#endif
