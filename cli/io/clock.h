/* Time, for deadlines and latencies. */
#ifndef ISOKEX_CLI_IO_CLOCK_H
#define ISOKEX_CLI_IO_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Nanoseconds since boot, including the time that the machine was suspended. */
static inline uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

#endif
