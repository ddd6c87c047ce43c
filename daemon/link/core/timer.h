/* A deadline with a function to call. A timer joins its queue when its object is made, and waits at
 * NEVER while it is not set, so that setting it cannot fail. */
#ifndef ISOKEX_LINK_CORE_TIMER_H
#define ISOKEX_LINK_CORE_TIMER_H

#include "common/list.h"
#include "daemon/link/core/deadlines.h"

struct timer {
    struct deadline deadline;
    struct deadlines *queue;
    void (*fire)(struct timer *timer);
};

/* Returns false if memory runs out. */
static inline bool timer_add(struct deadlines *queue, struct timer *timer, uint64_t time,
                             void (*fire)(struct timer *))
{
    *timer = (struct timer){.queue = queue, .fire = fire};
    return deadlines_add(queue, &timer->deadline, time);
}

static inline void timer_move(struct timer *timer, uint64_t time)
{
    deadlines_move(timer->queue, &timer->deadline, time);
}

static inline void timer_remove(struct timer *timer)
{
    deadlines_remove(timer->queue, &timer->deadline);
}

/* Moves each timer that is due to NEVER, and then fires it. */
static inline void timer_fire_due(struct deadlines *queue, uint64_t now)
{
    for (struct deadline *due; (due = deadlines_due(queue, now));) {
        struct timer *timer = container_of(due, struct timer, deadline);

        timer_move(timer, NEVER);
        timer->fire(timer);
    }
}

#endif
