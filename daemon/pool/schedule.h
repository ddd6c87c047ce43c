/* The pool's queue: what is admitted, what runs next, and what shares a batch.
 * It has no threads and no clock; the pool holds its lock around every call. */
#ifndef ISOKEX_POOL_SCHEDULE_H
#define ISOKEX_POOL_SCHEDULE_H

#include "common/list.h"
#include "daemon/pool/pool.h"
#include "daemon/util/table.h"

struct work {
    uint32_t cost_us;
    uint32_t likeness; /* Work of equal likeness can share a batch; 0 never does. */
    size_t pays_from;  /* The smallest batch that saves time. */
    size_t lanes;      /* The largest batch: the lanes of the back end. */
    const void *step;  /* Equal for the jobs that are needed together. */

    uint32_t later_us;        /* See schedule_expect_more. */
    struct work_queue *queue; /* NULL unless queued. */
    struct list link;
};

struct schedule {
    struct schedule_class {
        struct list queues; /* One for each user with queued work; the front one is next. */
        struct table by_user;
        uint64_t cost_us;
        uint64_t pass; /* The cost served so far, divided by the class's share of the time. */
    } classes[POOL_CLASSES];
    uint64_t pass;                   /* The highest pass of a class when it was served. */
    size_t queued, queued_batchable; /* Neither counts work made ahead. */
};

/* What the workers are doing, apart from the one that asks. */
struct workforce {
    unsigned workers, idle;
    size_t running_batchable;
    bool may_work_ahead;
};

/* Needs sodium_init. */

/* Needs it to be empty. */
void schedule_free(struct schedule *schedule);

/* bound_us is the total cost that may be queued. */
bool schedule_admits(const struct schedule *schedule, enum pool_class class, uint64_t user,
                     uint64_t bound_us);

/* False if out of memory. */
bool schedule_add(struct schedule *schedule, enum pool_class class, uint64_t user,
                  struct work *work);

/* Until this queued work is taken or removed, the bound counts that much more for it. */
void schedule_expect_more(struct schedule *schedule, struct work *work, uint32_t cost_us);

void schedule_remove(struct schedule *schedule, struct work *work);

/* Removes the next batch, and returns its size: 0 if nothing may run. */
size_t schedule_take(struct schedule *schedule, struct work *batch[BACKEND_MAX_LANES],
                     const struct workforce *workforce);

#endif
