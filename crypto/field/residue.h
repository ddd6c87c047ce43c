/* Private to the field: conversions between an fp and ordinary integers. The residue of x is
 * x R mod p, for the instance's own R. */
#ifndef ISOKEX_FIELD_RESIDUE_H
#define ISOKEX_FIELD_RESIDUE_H

#include "crypto/field/fp.h"

/* Gives residues below p. */
void fp_to_residues(fp_packed r[FP_LANES], const fp *a) PER_INSTANCE(fp_to_residues);

/* Needs residues below p. Gives a loose element, or with one lane a tight one. */
void fp_from_residues(fp *r, const fp_packed a[FP_LANES]) PER_INSTANCE(fp_from_residues);

/* The same, with a in every lane. Only other_radix.c needs it. */
void fp_broadcast_residue(fp *r, const fp_packed *a) PER_INSTANCE(fp_broadcast_residue);

/* x -= p if x >= p.  Returns whether x was below p. */
ct_mask fp_residue_reduce(fp_packed *x) PER_INSTANCE(fp_residue_reduce);

/* The `count` < 64 bits of x from `position` up. */
static inline uint64_t residue_bits(const fp_packed *x, unsigned position, unsigned count)
{
    unsigned index = position / 64, shift = position % 64;
    uint64_t bits = index < FP_WORDS ? x->word[index] >> shift : 0;

    if (shift + count > 64 && index + 1 < FP_WORDS)
        bits |= x->word[index + 1] << (64 - shift);
    return bits & (((uint64_t)1 << count) - 1);
}

/* x |= bits << position, cut to the size of x. */
static inline void residue_set_bits(fp_packed *x, unsigned position, uint64_t bits)
{
    unsigned index = position / 64, shift = position % 64;

    if (index < FP_WORDS)
        x->word[index] |= bits << shift;
    if (shift != 0 && index + 1 < FP_WORDS)
        x->word[index + 1] |= bits >> (64 - shift);
}

#endif
