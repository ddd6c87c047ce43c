/* Takes the place of the ifma kernels, which valgrind cannot run, so that it can check the shipped
 * C code around them. These compute nothing useful: they only pass each input's taint on.
 * test_straight_line.py checks the real ones. */
#include "crypto/field/spread.h"

static void mix(fp_limb *r, const fp_limb *a, const fp_limb *b)
{
    for (unsigned i = 0; i < FP_LIMBS; i++)
        r[i] = a[i] + b[i];
}

#define UNARY(kernel)                                                                              \
    void kernel(fp *r, const fp *a)                                                                \
    {                                                                                              \
        mix(r->limb, a->limb, a->limb);                                                            \
    }
#define BINARY(kernel)                                                                             \
    void kernel(fp *r, const fp *a, const fp *b)                                                   \
    {                                                                                              \
        mix(r->limb, a->limb, b->limb);                                                            \
    }
#define TWO_PRODUCTS(kernel)                                                                       \
    void kernel(fp *r, const fp *a, const fp *b, const fp *c, const fp *d)                         \
    {                                                                                              \
        mix(r->limb, a->limb, b->limb);                                                            \
        mix(r->limb, r->limb, c->limb);                                                            \
        mix(r->limb, r->limb, d->limb);                                                            \
    }

UNARY(fp_sqr_kernel)
BINARY(fp_mul_kernel)
BINARY(fp_add_kernel)
BINARY(fp_sub_kernel)
BINARY(fp_add_loose_kernel)
BINARY(fp_sub_loose_kernel)
TWO_PRODUCTS(fp_mul_add_kernel)
TWO_PRODUCTS(fp_mul_sub_kernel)

#if FP_HAS_FP2_KERNELS
UNARY(fp2_sqr_kernel)
UNARY(fp2_pair_sqr_kernel)
BINARY(fp2_mul_kernel)
BINARY(fp2_pair_mul_kernel)
#endif

void fp_add_sub_loose_kernel(fp *sum, fp *difference, const fp *a, const fp *b)
{
    mix(sum->limb, a->limb, b->limb);
    *difference = *sum;
}

void limbs_butterfly_pairs(fp_limb r[FP_LIMBS], const fp_limb a[FP_LIMBS])
{
    mix(r, a, a);
}

void limbs_dot_start(fp_limb sum[2 * FP_LIMBS], const fp_limb *a, const fp_limb *b)
{
    mix(sum, a, b);
}

void limbs_dot_add(fp_limb sum[2 * FP_LIMBS], const fp_limb *a, const fp_limb *b)
{
    mix(sum, sum, a);
    mix(sum, sum, b);
}

void limbs_dot_finish(fp_limb r[FP_LIMBS], fp_limb sum[2 * FP_LIMBS])
{
    mix(r, sum, sum);
}

void limbs_wipe_registers(void)
{
}
