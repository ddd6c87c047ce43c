/* The back end that -Dtest_lanes adds. It runs the portable kernels on one lane after another, so
 * it is slow; it is there to test the generic code at a width that no real back end has. */
#ifdef FP_INSTANCE /* The linter also reads this file in builds without that option. */

#include "crypto/field/residue.h"

/* An fp_packed has the same bytes as an element of the portable back end. */
#define PORTABLE(name) __asm__(FP_QUOTE(FP_PRIME) "_portable_fp_" #name)
#define LANE(x) (&(fp_packed[]){lane_of(x, lane)}[0])

static fp_packed lane_of(const fp *a, unsigned lane)
{
    fp_packed r;

    for (unsigned i = 0; i < FP_WORDS; i++)
        r.word[i] = a->limb[i][lane];
    return r;
}

void fp_from_residues(fp *r, const fp_packed a[FP_LANES])
{
    for (unsigned lane = 0; lane < FP_LANES; lane++) {
        for (unsigned i = 0; i < FP_WORDS; i++)
            r->limb[i][lane] = a[lane].word[i];
    }
}

void fp_to_residues(fp_packed r[FP_LANES], const fp *a)
{
    for (unsigned lane = 0; lane < FP_LANES; lane++) {
        r[lane] = lane_of(a, lane);
        fp_residue_reduce(&r[lane]);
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

#define SAME(lane) *a

void fp_broadcast(fp *r, const fp_packed *a)
{
    fp_from_residues(r, (fp_packed[]){FP_EACH_LANE(SAME)});
}

#define ONE(x) const x *a
#define TWO(x) ONE(x), const x *b
#define FOUR(x) TWO(x), const x *c, const x *d

#define KERNEL(name, OPERANDS, ...)                                                                \
    void portable_##name(fp_packed *r, OPERANDS(fp_packed)) PORTABLE(name);                        \
    void fp_##name##_kernel(fp *r, OPERANDS(fp))                                                   \
    {                                                                                              \
        fp_packed results[FP_LANES];                                                               \
        for (unsigned lane = 0; lane < FP_LANES; lane++)                                           \
            portable_##name(&results[lane], __VA_ARGS__);                                          \
        fp_from_residues(r, results);                                                              \
    }

KERNEL(sqr, ONE, LANE(a))
KERNEL(mul, TWO, LANE(a), LANE(b))
KERNEL(add, TWO, LANE(a), LANE(b))
KERNEL(sub, TWO, LANE(a), LANE(b))
KERNEL(add_loose, TWO, LANE(a), LANE(b))
KERNEL(sub_loose, TWO, LANE(a), LANE(b))
KERNEL(mul_add, FOUR, LANE(a), LANE(b), LANE(c), LANE(d))
KERNEL(mul_sub, FOUR, LANE(a), LANE(b), LANE(c), LANE(d))

void fp_dot_kernel(fp *r, const fp *a, const fp *b, size_t count)
{
    fp sum = {0}, term;

    for (size_t i = 0; i < count; i++) {
        fp_mul_kernel(&term, &a[i], &b[i]);
        fp_add_kernel(&sum, &sum, &term);
    }
    *r = sum;
}

void fp_add_sub_loose_kernel(fp *sum, fp *difference, const fp *a, const fp *b)
{
    fp kept;

    fp_add_loose_kernel(&kept, a, b);
    fp_sub_loose_kernel(difference, a, b);
    *sum = kept;
}

#endif
