/* Operation counts, for builds with -DFP_COUNT only. Such a program defines fp_counts itself, and
 * links the ordinary field library. One operation on all lanes counts once. Inversions, square
 * tests and conversions are not counted: they use at most a few multiplications each. */
#ifndef ISOKEX_FIELD_OPERATION_COUNTS_H
#define ISOKEX_FIELD_OPERATION_COUNTS_H

#include <stdint.h>

struct fp_counts {
    uint64_t multiplications, squarings, additions;
};

#ifdef FP_COUNT
extern struct fp_counts fp_counts;
#define FP_TALLY(kind, count) (fp_counts.kind += (count))
#else
#define FP_TALLY(kind, count) ((void)0)
#endif

#endif
