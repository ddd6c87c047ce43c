/* A task from inside: how it is cut into pieces for the schedule, and how those run.
 * For daemon/pool only. */
#ifndef ISOKEX_POOL_TASK_H
#define ISOKEX_POOL_TASK_H

#include "daemon/pool/schedule.h"

/* Tiny jobs count as this much, so that the bound on time is a bound on memory as well. */
#define SMALLEST_COST_US 1000

/* What a worker takes of a task: its call, one of its slow jobs, or all of its quick jobs. From
 * schedule_take until it has run, only that worker touches it. */
struct piece {
    struct work work;
    struct pool_task *task;
    struct job *job;    /* NULL unless it is one slow job. */
    size_t stack_bytes; /* How much of the stack to wipe after it. */
    uint64_t began_ns;
    size_t batch_size; /* 0 if it never ran. */
    bool leads_batch;
};

struct pool_task {
    struct pool *pool;
    enum pool_class class;
    uint64_t user, queued_ns;
    bool cancelled; /* Loop thread only. */

    struct job_list jobs;
    pool_jobs_done *done;
    void (*call)(void *data);
    void (*finish)(void *data, bool cancelled);
    void *data;

    size_t unfinished; /* Under the lock. At 0 the task joins the pool's finished list. */
    struct list link;
    size_t piece_count;
    struct piece pieces[];
};

struct batch {
    const struct backend *backend;
    struct work *works[BACKEND_MAX_LANES];
    size_t size;
};

static inline struct piece *piece_of(struct work *work)
{
    return container_of(work, struct piece, work);
}

static inline bool piece_is_quick(const struct piece *piece)
{
    return !piece->job && !piece->task->call;
}

/* With room for that many pieces. NULL if out of memory. */
struct pool_task *task_new(struct pool *pool, enum pool_class class, uint64_t user, size_t pieces,
                           void *data);

/* Each makes the pieces of a new task: from its jobs that are not done, or from its call. */
void task_cut_jobs(struct pool_task *task, const struct backend *backend);
void task_cut_call(struct pool_task *task, uint32_t cost_us);

/* Takes a struct batch. */
void batch_run(void *data);

void task_run_quick_jobs(const struct pool_task *task, const struct backend *backend);

/* Adds the pieces that have run to the metrics. */
void task_count(const struct pool_task *task, struct metrics *metrics);

#endif
