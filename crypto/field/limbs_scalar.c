/* Conversions for the back ends with one lane, whose limbs are the words of the residue. */
#include "crypto/field/residue.h"

#define LIMBS_PER_WORD (64 / FP_WORD_BITS)

void fp_to_residues(fp_packed r[FP_LANES], const fp *a)
{
    for (unsigned i = 0; i < FP_WORDS; i++) {
        r->word[i] = 0;
        for (unsigned j = 0; j < LIMBS_PER_WORD; j++)
            r->word[i] |= (uint64_t)a->limb[LIMBS_PER_WORD * i + j] << FP_WORD_BITS * j;
    }
    if (FP_TIGHT > 1)
        fp_residue_reduce(r);
}

void fp_from_residues(fp *r, const fp_packed a[FP_LANES])
{
    for (unsigned i = 0; i < FP_WORDS; i++) {
        for (unsigned j = 0; j < LIMBS_PER_WORD; j++)
            r->limb[LIMBS_PER_WORD * i + j] = (fp_limb)(a->word[i] >> FP_WORD_BITS * j);
    }
}

void fp_pack(fp_packed r[FP_LANES], const fp *a)
{
    fp_to_residues(r, a);
}

void fp_unpack(fp *r, const fp_packed a[FP_LANES])
{
    fp_from_residues(r, a);
}

void fp_broadcast(fp *r, const fp_packed *a)
{
    fp_from_residues(r, a);
}
