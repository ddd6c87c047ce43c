/* Conversions for the ifma back end, and the one kernel that has a loop. */
#include "crypto/field/residue.h"

#define UNROLLED _Pragma("GCC unroll 20")

/* A tight element is carried and below 2p, so its limbs need only be laid end to end. */
void fp_to_residues(fp_packed r[FP_LANES], const fp *a)
{
    for (unsigned lane = 0; lane < FP_LANES; lane++) {
        r[lane] = (fp_packed){0};
        UNROLLED
        for (unsigned i = 0; i < FP_LIMBS; i++)
            residue_set_bits(&r[lane], FP_LIMB_BITS * i, a->limb[i][lane]);
        fp_residue_reduce(&r[lane]);
    }
    limbs_wipe_registers(); /* Every job's result leaves the field by way of this function. */
}

void fp_from_residues(fp *r, const fp_packed a[FP_LANES])
{
#define BITS_OF_LANE(lane) residue_bits(&a[lane], position, FP_LIMB_BITS)
    UNROLLED
    for (unsigned i = 0; i < FP_LIMBS; i++) {
        unsigned position = FP_LIMB_BITS * i;
        r->limb[i] = (fp_limb){FP_EACH_LANE(BITS_OF_LANE)};
    }
#undef BITS_OF_LANE
}

void fp_broadcast_residue(fp *r, const fp_packed *a)
{
    UNROLLED
    for (unsigned i = 0; i < FP_LIMBS; i++)
        r->limb[i] = (fp_limb){0} + residue_bits(a, FP_LIMB_BITS * i, FP_LIMB_BITS);
}

void fp_dot_kernel(fp *r, const fp *a, const fp *b, size_t count)
{
    fp_limb sum[2 * FP_LIMBS];

    limbs_dot_start(sum, a[0].limb, b[0].limb);
    for (size_t i = 1; i < count; i++)
        limbs_dot_add(sum, a[i].limb, b[i].limb);
    limbs_dot_finish(r->limb, sum);
}
