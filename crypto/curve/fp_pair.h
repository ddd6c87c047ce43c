/* Two field elements that are treated alike, such as a point's coordinates. Formulas written on
 * twins take half as many operations in the spread layout, where the elements are neighbouring
 * lanes. There a twin has a second half, which repeats the first unless twin_join filled it.
 *
 * Outputs may alias inputs. Bounds are those of the fp function of the same name. */
#ifndef ISOKEX_CURVE_FP_PAIR_H
#define ISOKEX_CURVE_FP_PAIR_H

#include "crypto/curve/job_lanes.h"

#define TWIN_HALVES (CURVE_SPREAD ? 2 : 1)
#define TWIN_PARTS (CURVE_SPREAD ? 1 : 2)

typedef struct {
    fp part[TWIN_PARTS];
} twin;

/* r = (a0 b0, a1 b1) */
static inline void twin_mul(twin *r, const twin *a, const twin *b)
{
    for (unsigned i = 0; i < TWIN_PARTS; i++)
        fp_mul(&r->part[i], &a->part[i], &b->part[i]);
}

static inline void twin_sqr(twin *r, const twin *a)
{
    for (unsigned i = 0; i < TWIN_PARTS; i++)
        fp_sqr(&r->part[i], &a->part[i]);
}

static inline void twin_cmov(twin *r, const twin *a, fp_mask condition)
{
    for (unsigned i = 0; i < TWIN_PARTS; i++)
        fp_cmov(&r->part[i], &a->part[i], condition);
}

static inline void twin_cswap(twin *a, twin *b, fp_mask condition)
{
    for (unsigned i = 0; i < TWIN_PARTS; i++)
        fp_cswap(&a->part[i], &b->part[i], condition);
}

/* r = (a0 b1, a1 b0) */
static inline void twin_mul_crossed(twin *r, const twin *a, const twin *b)
{
    fp spare;

#if CURVE_SPREAD
    fp_swap_pairs(&spare, b->part);
    fp_mul(r->part, a->part, &spare);
#else
    fp *first = r == b ? &spare : &r->part[0];

    fp_mul(first, &a->part[0], &b->part[1]);
    fp_mul(&r->part[1], &a->part[1], &b->part[0]);
    if (r == b)
        r->part[0] = spare;
#endif
}

/* r = (a0 + a1, a0 - a1), loose. */
static inline void twin_butterfly(twin *r, const twin *a)
{
#if CURVE_SPREAD
    fp_butterfly_pairs(r->part, a->part);
#else
    fp_add_sub_loose(&r->part[0], &r->part[1], &a->part[0], &a->part[1]);
#endif
}

static inline void twin_set(twin *r, const fp *first, const fp *second)
{
#if CURVE_SPREAD
    FP_SHUFFLE(r->part, first, second, 0, 5, 2, 7);
#else
    r->part[0] = *first;
    r->part[1] = *second;
#endif
}

static inline void twin_get(fp *first, fp *second, const twin *a)
{
#if CURVE_SPREAD
    FP_SHUFFLE(first, a->part, a->part, 0, 0, 2, 2);
    FP_SHUFFLE(second, a->part, a->part, 1, 1, 3, 3);
#else
    *first = a->part[0];
    *second = a->part[1];
#endif
}

/* Whether element 0 or 1 is zero, as a mask that covers both. */
static inline fp_mask twin_is_zero(const twin *a, unsigned element)
{
#if CURVE_SPREAD
    fp_mask zero = fp_is_zero(a->part);
    ct_mask low = zero.lane[element], high = zero.lane[2 + element];

    return (fp_mask){{low, low, high, high}};
#else
    return fp_is_zero(&a->part[element]);
#endif
}

/* Way k of (first, second) = the k-th half among the twins. */
static inline void twins_to_ways(fp *first, fp *second, const twin a[WAYS / TWIN_HALVES])
{
#if CURVE_SPREAD
    FP_SHUFFLE(first, a[0].part, a[1].part, 0, 2, 4, 6);
    FP_SHUFFLE(second, a[0].part, a[1].part, 1, 3, 5, 7);
#else
    twin_get(first, second, a);
#endif
}

/* r = (the product of first's ways, the product of second's ways) */
static inline void twin_fold(twin *r, const fp *first, const fp *second)
{
    twin_set(r, first, second);
#if CURVE_SPREAD
    fp rest;

    FP_SHUFFLE(&rest, first, second, 1, 4, 3, 6);
    fp_mul(r->part, r->part, &rest);
    FP_SHUFFLE(&rest, r->part, r->part, 2, 3, 0, 1);
    fp_mul(r->part, r->part, &rest);
#endif
}

#if CURVE_SPREAD
static inline void twin_join(twin *r, const twin *low, const twin *high)
{
    FP_SHUFFLE(r->part, low->part, high->part, 0, 1, 6, 7);
}

/* Only high may alias a. */
static inline void twin_split(twin *low, twin *high, const twin *a)
{
    FP_SHUFFLE(low->part, a->part, a->part, 0, 1, 0, 1);
    FP_SHUFFLE(high->part, a->part, a->part, 2, 3, 2, 3);
}
#endif

#endif
