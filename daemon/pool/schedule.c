#include "daemon/pool/schedule.h"

#include <stdlib.h>

/* Unauthenticated callers may fill this fraction of the bound. */
#define OPEN_BOUND_DIVISOR 4

/* How far into the queue a worker looks for like jobs. */
#define BATCH_SEARCH_LIMIT 256

/* Classes that compete get time in inverse proportion to these. A strict order would let one
 * class starve the next for as long as a client cares to keep it full. */
static const unsigned strides[POOL_AHEAD] = {
    [POOL_STARTED] = 1,
    [POOL_NEW] = 8,
    /* However many they are, peers cannot crowd out the local users. */
    [POOL_PEER] = 8,
    [POOL_OPEN] = 32,
    [POOL_BACKGROUND] = 256,
};

/* One user's queue in one class. */
struct work_queue {
    enum pool_class class;
    uint64_t user;
    uint64_t cost_us;
    struct list works, link;
    struct table_node node;
};

void schedule_free(struct schedule *schedule)
{
    for (size_t i = 0; i < POOL_CLASSES; i++)
        table_free(&schedule->classes[i].by_user);
}

static struct work_queue *find_queue(const struct schedule *schedule, enum pool_class class,
                                     uint64_t user)
{
    return TABLE_FIND(&schedule->classes[class].by_user, struct work_queue, node, user, &user,
                      sizeof user);
}

static uint64_t cost_of_user(const struct schedule *schedule, enum pool_class class, uint64_t user)
{
    const struct work_queue *queue = find_queue(schedule, class, user);

    return queue ? queue->cost_us : 0;
}

bool schedule_admits(const struct schedule *schedule, enum pool_class class, uint64_t user,
                     uint64_t bound_us)
{
    if (class != POOL_NEW && class != POOL_PEER && class != POOL_OPEN)
        return true;

    uint64_t total = schedule->classes[class].cost_us, own = cost_of_user(schedule, class, user);
    if (class == POOL_OPEN) {
        bound_us /= OPEN_BOUND_DIVISOR;
    } else if (class == POOL_NEW) {
        total += schedule->classes[POOL_STARTED].cost_us;
        own += cost_of_user(schedule, POOL_STARTED, user);
    }
    /* A full queue still takes work from a user who has less than a fair part of it. */
    return total < bound_us || own <= bound_us / (schedule->classes[class].by_user.count + 2);
}

static void count(struct schedule *schedule, const struct work *work, int sign)
{
    struct work_queue *queue = work->queue;
    int64_t cost_us = (int64_t)work->cost_us + work->later_us;

    queue->cost_us += sign * cost_us;
    schedule->classes[queue->class].cost_us += sign * cost_us;
    if (queue->class != POOL_AHEAD) {
        schedule->queued += sign;
        schedule->queued_batchable += work->likeness ? sign : 0;
    }
}

bool schedule_add(struct schedule *schedule, enum pool_class class, uint64_t user,
                  struct work *work)
{
    struct schedule_class *group = &schedule->classes[class];
    struct work_queue *queue = find_queue(schedule, class, user);

    if (!queue) {
        queue = malloc(sizeof *queue);
        if (!queue)
            return false;
        *queue = (struct work_queue){.class = class, .user = user};
        list_append(&group->queues, &queue->link);
        table_insert(&group->by_user, &queue->node, table_hash(&user, sizeof user));
        /* A class saves up no credit while it is empty. */
        if (group->by_user.count == 1 && group->pass < schedule->pass)
            group->pass = schedule->pass;
    }
    work->queue = queue;
    list_append(&queue->works, &work->link);
    count(schedule, work, 1);
    return true;
}

void schedule_expect_more(struct schedule *schedule, struct work *work, uint32_t cost_us)
{
    count(schedule, work, -1);
    work->later_us = cost_us;
    count(schedule, work, 1);
}

void schedule_remove(struct schedule *schedule, struct work *work)
{
    struct work_queue *queue = work->queue;

    count(schedule, work, -1);
    list_remove(&work->link);
    work->queue = NULL;
    if (list_empty(&queue->works)) {
        table_remove(&schedule->classes[queue->class].by_user, &queue->node);
        list_remove(&queue->link);
        free(queue);
    }
}

static struct work *front(const struct schedule *schedule, enum pool_class class)
{
    const struct list *queues = &schedule->classes[class].queues;

    if (list_empty(queues))
        return NULL;
    return container_of(container_of(queues->next, struct work_queue, link)->works.next,
                        struct work, link);
}

/* Weighted fair queueing: the work that would end first if each class ran at its share. */
static struct work *choose(struct schedule *schedule)
{
    struct work *chosen = NULL;
    uint64_t soonest = UINT64_MAX;

    for (enum pool_class class = 0; class < POOL_AHEAD; class ++) {
        struct work *work = front(schedule, class);

        if (!work)
            continue;
        uint64_t end = schedule->classes[class].pass + (uint64_t)work->cost_us * strides[class];
        if (end < soonest) {
            soonest = end;
            chosen = work;
        }
    }
    return chosen;
}

/* The first BACKEND_MAX_LANES of the like work that was seen. */
struct search {
    uint32_t likeness;
    struct work **found;
    size_t seen, wanted;
};

static void search_class(struct search *search, const struct schedule_class *group)
{
    size_t budget = BATCH_SEARCH_LIMIT;

    list_for_each_entry(struct work_queue, queue, &group->queues, link) {
        list_for_each_entry(struct work, work, &queue->works, link) {
            if (search->seen == search->wanted || budget-- == 0)
                return;
            if (work->likeness != search->likeness)
                continue;
            if (search->seen < BACKEND_MAX_LANES)
                search->found[search->seen] = work;
            search->seen++;
        }
    }
}

/* Adds like work to batch[0], the front of its class, where that pays. Returns the batch's size. */
static size_t gather(const struct schedule *schedule, struct work **batch,
                     const struct workforce *workforce)
{
    const struct work *first = batch[0];
    enum pool_class class = first->queue->class;
    size_t sharers = class == POOL_AHEAD ? 1 : workforce->idle + 1;
    struct search search = {first->likeness, batch, 0, first->lanes * sharers};

    if (!first->likeness)
        return 1;
    /* A batch takes nearly as long as pays_from jobs in turn. With fewer than that for each
     * worker, everything ends sooner if the workers share them out one by one. */
    if (class != POOL_AHEAD && schedule->queued_batchable + workforce->running_batchable <
                                   first->pays_from * workforce->workers)
        return 1;

    search_class(&search, &schedule->classes[class]);
    for (enum pool_class other = 0; other < POOL_AHEAD; other++)
        if (other != class)
            search_class(&search, &schedule->classes[other]);
    size_t size = search.seen / sharers;
    if (size < first->pays_from && size < first->lanes - 1)
        return 1;

    /* The stock gets the lanes that are left, and may give a batch the last job that it lacks. */
    if (class != POOL_AHEAD) {
        search = (struct search){first->likeness, batch, size, first->lanes};
        search_class(&search, &schedule->classes[POOL_AHEAD]);
        size = search.seen;
    }
    return size < first->pays_from ? 1 : size;
}

/* There may be thousands of peers. If they took turns job by job, no handshake would end before
 * nearly all had, and all could time out together. So a peer's turn lasts for a whole step. */
static bool keeps_turn(const struct work *work)
{
    const struct work_queue *queue = work->queue;

    return queue->class == POOL_PEER && work->link.next != &queue->works &&
           container_of(work->link.next, struct work, link)->step == work->step;
}

/* Takes the work out, sends its user to the back of its class, and charges the class its cost. */
static void serve(struct schedule *schedule, struct work *work)
{
    struct work_queue *queue = work->queue;
    struct schedule_class *group = &schedule->classes[queue->class];

    if (queue->class != POOL_AHEAD)
        group->pass += (uint64_t)work->cost_us * strides[queue->class];
    if (!keeps_turn(work))
        list_move_to_end(&group->queues, &queue->link);
    schedule_remove(schedule, work);
}

size_t schedule_take(struct schedule *schedule, struct work *batch[BACKEND_MAX_LANES],
                     const struct workforce *workforce)
{
    batch[0] = choose(schedule);
    if (batch[0]) {
        uint64_t pass = schedule->classes[batch[0]->queue->class].pass;

        if (schedule->pass < pass)
            schedule->pass = pass;
    } else if (workforce->may_work_ahead) {
        batch[0] = front(schedule, POOL_AHEAD);
    }
    if (!batch[0])
        return 0;

    size_t size = gather(schedule, batch, workforce);
    for (size_t i = 0; i < size; i++)
        serve(schedule, batch[i]);
    return size;
}
