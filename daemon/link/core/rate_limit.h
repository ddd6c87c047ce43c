/* A rate limit that says how long to wait. Each event pays an interval, and may run ahead of what
 * has been paid by some credit, which is what allows a burst. Times are in milliseconds. */
#ifndef ISOKEX_LINK_CORE_RATE_LIMIT_H
#define ISOKEX_LINK_CORE_RATE_LIMIT_H

#include "daemon/link/core/deadlines.h"

/* All zeros has its whole credit. */
struct pace {
    uint64_t paid_at; /* When the events so far will have been paid for. */
};

/* The earliest time for the next event. */
static inline uint64_t pace_due(const struct pace *pace, uint64_t credit)
{
    return later(pace->paid_at, credit) - credit;
}

static inline void pace_charge(struct pace *pace, uint64_t time, uint64_t interval)
{
    pace->paid_at = later(pace->paid_at, time) + interval;
}

#endif
