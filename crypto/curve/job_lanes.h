/* How jobs lie in the field's lanes. Each file that includes this is compiled once per layout.
 *
 * Stacked   Each lane is a job of its own: one in a scalar field, four in a vector field.
 * Spread    One job has all four lanes. Most values are the same in each, and the loops that matter
 *           put both coordinates of two points, or four points of a kernel, side by side. */
#ifndef ISOKEX_CURVE_JOB_LANES_H
#define ISOKEX_CURVE_JOB_LANES_H

#include "crypto/field/fp.h"

/* Generated: the sizes of the arrays that this prime needs. */
#include CSIDH_LIMITS

#if CURVE_SPREAD
#define JOBS 1
#define WAYS 4 /* Lanes for each job. */
#define PER_LAYOUT(name) PER_INSTANCE(spread_##name)
#else
#define JOBS FP_LANES
#define WAYS 1
#define PER_LAYOUT(name) PER_INSTANCE(name)
#endif

/* A secret integer for each lane. */
struct lane_words {
    uint32_t lane[FP_LANES];
};

/* A job's lane is also its index, so this makes a mask or an integer of a spread job whole. */
#define FILL_WAYS(value)                                                                           \
    do {                                                                                           \
        for (unsigned lane_ = JOBS; lane_ < FP_LANES; lane_++)                                     \
            (value).lane[lane_] = (value).lane[0];                                                 \
    } while (0)

/* Way k of r = sources[k], for values that are the same in all of a job's ways. */
static inline void ways_gather(fp *r, const fp *const sources[WAYS])
{
#if CURVE_SPREAD
    fp high;

    FP_SHUFFLE(&high, sources[2], sources[3], 0, 1, 2, 7);
    FP_SHUFFLE(r, sources[0], sources[1], 0, 5, 2, 3);
    FP_SHUFFLE(r, r, &high, 0, 1, 6, 7);
#else
    *r = *sources[0];
#endif
}

/* Every way of r = one way of a. */
static inline void ways_broadcast(fp *r, const fp *a, unsigned way)
{
#if CURVE_SPREAD
    if (way == 0)
        FP_SHUFFLE(r, a, a, 0, 0, 0, 0);
    else if (way == 1)
        FP_SHUFFLE(r, a, a, 1, 1, 1, 1);
    else if (way == 2)
        FP_SHUFFLE(r, a, a, 2, 2, 2, 2);
    else
        FP_SHUFFLE(r, a, a, 3, 3, 3, 3);
#else
    (void)way;
    *r = *a;
#endif
}

/* Each way of r = the product of the other ways of a.  r may not alias a. */
static inline void ways_cofactors(fp *r, const fp *a)
{
#if CURVE_SPREAD
    fp far;

    fp_swap_pairs(r, a);
    fp_mul(&far, r, a);
    FP_SHUFFLE(&far, &far, &far, 2, 3, 0, 1);
    fp_mul(r, r, &far);
#else
    (void)a;
    *r = fp_one;
#endif
}

#endif
