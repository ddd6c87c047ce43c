/* The packed form of fp.h, for a back end whose Montgomery radix is not that form's. */
#include "crypto/field/residue.h"

void fp_pack(fp_packed r[FP_LANES], const fp *a)
{
    static const fp to_packed_radix = FP_PACK_FACTOR;
    fp scaled;

    fp_mul(&scaled, a, &to_packed_radix);
    fp_to_residues(r, &scaled);
}

static const fp from_packed_radix = FP_UNPACK_FACTOR;

void fp_unpack(fp *r, const fp_packed a[FP_LANES])
{
    fp_from_residues(r, a);
    fp_mul(r, r, &from_packed_radix);
}

void fp_broadcast(fp *r, const fp_packed *a)
{
    fp_broadcast_residue(r, a);
    fp_mul(r, r, &from_packed_radix);
}
