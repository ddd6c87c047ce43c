/* Clocks and deadlines. */
#ifndef ISOKEX_COMMON_CLOCK_H
#define ISOKEX_COMMON_CLOCK_H

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define NEVER UINT64_MAX
#define SECOND_NS 1000000000ull

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
}

/* The time since boot. Unlike an event loop's clock, it runs while the machine is suspended, so
 * check a lifetime against it when the thing is used, and do not rely on a timer alone. */
static inline uint64_t clock_now_ns(void)
{
    return clock_ns(CLOCK_BOOTTIME);
}

static inline uint64_t clock_now_ms(void)
{
    return clock_now_ns() / 1000000;
}

/* For times that other hosts must understand, such as an expiry. */
static inline uint64_t clock_unix_seconds(void)
{
    return clock_ns(CLOCK_REALTIME) / SECOND_NS;
}

/* The time left until the deadline, as a timeout for poll(): 0 if it has passed, -1 for NEVER. */
static inline int poll_timeout(uint64_t deadline_ms)
{
    uint64_t now = clock_now_ms();

    return deadline_ms == NEVER ? -1 : (int)earlier(later(deadline_ms, now) - now, INT_MAX);
}

/* How long to set a loop's timer for something that is due then. Such timers stand still during a
 * suspend, so this is at most a second: the timer's callback must look at the clock again. */
static inline uint64_t clock_delay_ms(uint64_t due_ms)
{
    uint64_t now = clock_now_ms();

    return earlier(later(due_ms, now) - now, 1000);
}

#endif
