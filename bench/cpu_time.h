/* The clock of the benchmarks. */
#ifndef ISOKEX_BENCH_CPU_TIME_H
#define ISOKEX_BENCH_CPU_TIME_H

#include "common/clock.h"

/* The CPU time that the calling thread has used. */
static inline double cpu_nanoseconds(void)
{
    return (double)clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

#endif
