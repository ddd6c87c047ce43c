/* A rate limit that says how long to wait. Each event is charged an interval of time. Events may
 * run ahead of the time that pays for them by `credit`, which allows a burst. */
#ifndef ISOKEX_LINK_CORE_RATE_LIMIT_H
#define ISOKEX_LINK_CORE_RATE_LIMIT_H

#include "daemon/link/core/deadlines.h"

/* When it is all zeros, the whole credit is available. */
struct rate_limit {
    uint64_t paid_at; /* When the events so far will have been paid for. */
};

/* The earliest time for the next event. */
static inline uint64_t rate_limit_due(const struct rate_limit *limit, uint64_t credit)
{
    return later(limit->paid_at, credit) - credit;
}

/* Records an event that happens at `time`. */
static inline void rate_limit_charge(struct rate_limit *limit, uint64_t time, uint64_t interval)
{
    limit->paid_at = later(limit->paid_at, time) + interval;
}

#endif
