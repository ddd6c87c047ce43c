/* A deadline with a function to call. */
#ifndef ISOKEX_LINK_CORE_TIMER_H
#define ISOKEX_LINK_CORE_TIMER_H

#include "daemon/link/core/deadlines.h"

struct mesh;

/* The member of a timer that fires at its deadline. */
struct timer {
    struct deadline deadline;
    void (*fire)(struct mesh *mesh, struct timer *timer);
};

#endif
