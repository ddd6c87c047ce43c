/* Conversions for the avx2 back end, whose limbs are signed integers held in doubles. */
#include "crypto/field/residue.h"

#define UNROLLED _Pragma("GCC unroll 22")

#define BASE ((uint64_t)1 << FP_LIMB_BITS)

/* Converts between integers and doubles: for |x| < 2^51, the double x + ROUNDER has the bits
 * ROUNDER_BITS + x. */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS 0x4338000000000000

/* Added to every carry and taken off again in the next limb, so that no carry is negative. */
#define CARRY_BIAS 4

void fp_to_residues(fp_packed r[FP_LANES], const fp *a)
{
    static const fp_packed p = {FP_MODULUS_WORDS};
    fp_limb carry = {CARRY_BIAS, CARRY_BIAS, CARRY_BIAS, CARRY_BIAS};
    fp small;

    /* A tight sum is within 5p/8 of 0, so adding p gives an integer between 0 and 2p. */
    fp_add(&small, a, &fp_zero);
    for (unsigned lane = 0; lane < FP_LANES; lane++)
        r[lane] = (fp_packed){0};
    UNROLLED
    for (unsigned i = 0; i < FP_LIMBS; i++) {
        unsigned position = FP_LIMB_BITS * i;
        carry += (fp_limb)((fp_doubles)small.limb[i] + ROUNDER) - ROUNDER_BITS;
        carry += residue_bits(&p, position, FP_LIMB_BITS) + CARRY_BIAS * (BASE - 1);
        for (unsigned lane = 0; lane < FP_LANES; lane++)
            residue_set_bits(&r[lane], position, carry[lane] & (BASE - 1));
        carry >>= FP_LIMB_BITS;
    }
    for (unsigned lane = 0; lane < FP_LANES; lane++)
        fp_residue_reduce(&r[lane]);
}

/* Lane k of r = a[k * stride]. A limb whose top bit is set becomes negative and adds 1 to the next,
 * so that every limb is within half the base of 0. */
static inline void load_lanes(fp *r, const fp_packed *a, size_t stride)
{
    fp_limb borrowed = {0};

    UNROLLED
    for (unsigned i = 0; i < FP_LIMBS; i++) {
        unsigned position = FP_LIMB_BITS * i;
        fp_limb bits = {
            residue_bits(a, position, FP_LIMB_BITS),
            residue_bits(a + stride, position, FP_LIMB_BITS),
            residue_bits(a + 2 * stride, position, FP_LIMB_BITS),
            residue_bits(a + 3 * stride, position, FP_LIMB_BITS),
        };
        fp_limb limb = bits + borrowed - (bits & BASE / 2) * 2;
        borrowed = bits >> (FP_LIMB_BITS - 1);
        r->limb[i] = (fp_limb)((fp_doubles)(limb + ROUNDER_BITS) - ROUNDER);
    }
}

void fp_from_residues(fp *r, const fp_packed a[FP_LANES])
{
    load_lanes(r, a, 1);
}

void fp_broadcast_residue(fp *r, const fp_packed *a)
{
    load_lanes(r, a, 0);
}
