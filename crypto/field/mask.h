/* A secret condition for each lane. */
#ifndef ISOKEX_FIELD_MASK_H
#define ISOKEX_FIELD_MASK_H

#include "crypto/base/ct.h"
#include "crypto/field/kernels.h"

typedef struct {
    ct_mask lane[FP_LANES];
} fp_mask;

/* The same condition in every lane. */
static inline fp_mask fp_mask_all(ct_mask condition)
{
    fp_mask r;

    for (unsigned i = 0; i < FP_LANES; i++)
        r.lane[i] = condition;
    return r;
}

static inline fp_mask fp_mask_and(fp_mask a, fp_mask b)
{
    for (unsigned i = 0; i < FP_LANES; i++)
        a.lane[i] = ct_and(a.lane[i], b.lane[i]);
    return a;
}

static inline fp_mask fp_mask_xor(fp_mask a, fp_mask b)
{
    for (unsigned i = 0; i < FP_LANES; i++)
        a.lane[i] = ct_xor(a.lane[i], b.lane[i]);
    return a;
}

static inline fp_mask fp_mask_not(fp_mask a)
{
    return fp_mask_xor(a, fp_mask_all(ct_from_bit(1)));
}

static inline fp_mask fp_mask_or(fp_mask a, fp_mask b)
{
    return fp_mask_xor(fp_mask_xor(a, b), fp_mask_and(a, b));
}

/* The conditions as an fp_limb, with which to mask the limbs of an fp. */
static inline fp_limb fp_mask_limb(fp_mask a)
{
#define BITS_OF_LANE(i) a.lane[i].bits
    return (fp_limb){FP_EACH_LANE(BITS_OF_LANE)};
#undef BITS_OF_LANE
}

#endif
