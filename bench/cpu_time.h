/* The clock of the benchmarks. */
#ifndef ISOKEX_BENCH_CPU_TIME_H
#define ISOKEX_BENCH_CPU_TIME_H

#include <time.h>

/* The CPU time that the calling thread has used. */
static inline double cpu_nanoseconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

#endif
