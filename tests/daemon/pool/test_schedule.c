/* The pool's queue, without threads or a clock. */
#include <sodium.h>

#include "daemon/pool/schedule.h"
#include "tests/support/unit.h"

#define COST_US 1000
#define ACTION 7
#define LANES 4

static struct schedule schedule;
static struct work works[1000];
static size_t work_count;

static const struct workforce lone_worker = {.workers = 1, .may_work_ahead = true};

/* Queues `count` jobs, and returns the first. */
static struct work *add(size_t count, enum pool_class class, uint64_t user, uint32_t likeness)
{
    struct work *first = &works[work_count];

    for (size_t i = 0; i < count; i++) {
        works[work_count] =
            (struct work){.cost_us = COST_US, .likeness = likeness, .pays_from = 3, .lanes = LANES};
        assert_true(schedule_add(&schedule, class, user, &works[work_count++]));
    }
    return first;
}

static size_t take(struct workforce workforce)
{
    struct work *batch[BACKEND_MAX_LANES];

    return schedule_take(&schedule, batch, &workforce);
}

static const struct work *take_one(void)
{
    struct work *batch[BACKEND_MAX_LANES];

    assert_int_equal(schedule_take(&schedule, batch, &lone_worker), 1);
    return batch[0];
}

static size_t taken_of(const struct work *first, size_t count)
{
    size_t taken = 0;

    for (size_t i = 0; i < count; i++)
        taken += first[i].queue == NULL;
    return taken;
}

static int set_up(void **state)
{
    (void)state;
    schedule = (struct schedule){0};
    work_count = 0;
    return 0;
}

/* Every test also shows that the queue drains, and that its sums return to zero. */
static int tear_down(void **state)
{
    uint64_t left = 0;

    (void)state;
    while (take(lone_worker) > 0)
        continue;
    for (size_t i = 0; i < POOL_CLASSES; i++)
        left |= schedule.classes[i].cost_us | schedule.classes[i].by_user.count;
    schedule_free(&schedule);
    return left || schedule.queued || schedule.queued_batchable ||
           taken_of(works, work_count) != work_count;
}

TEST_CASE(started_work_goes_first_and_work_made_ahead_last)
{
    for (int class = POOL_AHEAD; class >= POOL_STARTED; class --)
        add(1, (enum pool_class) class, 0, 0);
    for (size_t i = POOL_CLASSES; i-- > 0;)
        assert_ptr_equal(take_one(), &works[i]);
}

TEST_CASE(work_made_ahead_waits_for_permission)
{
    add(4, POOL_AHEAD, 0, ACTION);
    assert_int_equal(take((struct workforce){.workers = 2, .idle = 1}), 0);
    assert_int_equal(take((struct workforce){.workers = 2, .idle = 1, .may_work_ahead = true}), 4);
}

TEST_CASE(users_take_turns)
{
    const struct work *heavy = add(50, POOL_NEW, 1, 0), *light = add(2, POOL_NEW, 2, 0);

    for (size_t i = 0; i < 2; i++) {
        assert_ptr_equal(take_one(), heavy + i);
        assert_ptr_equal(take_one(), light + i);
    }
}

TEST_CASE(open_gates_get_a_fifth_and_nothing_starves)
{
    const struct work *open = add(300, POOL_OPEN, 1, 0),
                      *background = add(300, POOL_BACKGROUND, 1, 0);

    add(300, POOL_NEW, 1, 0);
    for (size_t i = 0; i < 205; i++)
        take_one();
    assert_int_equal(taken_of(open, 300), 40);
    assert_int_equal(taken_of(background, 300), 5);
}

TEST_CASE(an_empty_class_saves_up_no_credit)
{
    add(500, POOL_NEW, 1, 0);
    for (size_t i = 0; i < 400; i++)
        take_one();

    const struct work *open = add(100, POOL_OPEN, 1, 0);
    for (size_t i = 0; i < 20; i++)
        take_one();
    assert_in_range(taken_of(open, 100), 3, 5);
}

static size_t fill(enum pool_class class, uint64_t user)
{
    size_t count = 0;

    for (; schedule_admits(&schedule, class, user, 120 * COST_US); count++)
        add(1, class, user, 0);
    return count;
}

TEST_CASE(the_bound_leaves_room_for_other_users_and_classes)
{
    add(20, POOL_STARTED, 1, 0);
    add(200, POOL_BACKGROUND, 1, 0);
    assert_int_equal(fill(POOL_OPEN, 1), 30);
    assert_int_equal(fill(POOL_NEW, 1), 100);
    assert_int_equal(fill(POOL_NEW, 2), 31);
    assert_true(schedule_admits(&schedule, POOL_NEW, 3, 120 * COST_US));
    assert_true(schedule_admits(&schedule, POOL_STARTED, 1, 120 * COST_US));
}

TEST_CASE(the_bound_counts_the_later_steps_of_queued_work)
{
    schedule_expect_more(&schedule, add(1, POOL_NEW, 1, 0), 99 * COST_US);
    assert_int_equal(fill(POOL_NEW, 1), 20);
    take_one();
    assert_int_equal(fill(POOL_NEW, 1), 100);
}

/* Queues one handshake step of five jobs for the peer, and returns the first job. */
static struct work *add_step(uint64_t peer)
{
    struct work *first = add(5, POOL_PEER, POOL_USER_PEER | peer, 0);

    for (size_t i = 0; i < 5; i++)
        first[i].step = first;
    return first;
}

TEST_CASE(peers_take_turns_step_by_step)
{
    const struct work *greedy = add_step(1);

    for (size_t i = 0; i < 9; i++)
        add_step(1);
    const struct work *modest = add_step(2);
    for (size_t i = 0; i < 5; i++)
        assert_ptr_equal(take_one(), greedy + i);
    for (size_t i = 0; i < 5; i++)
        assert_ptr_equal(take_one(), modest + i);
}

TEST_CASE(all_peers_together_get_as_much_as_the_local_users)
{
    for (uint64_t peer = 0; peer < 100; peer++)
        add_step(peer);
    assert_false(schedule_admits(&schedule, POOL_PEER, POOL_USER_PEER | 1, 120 * COST_US));
    assert_true(schedule_admits(&schedule, POOL_PEER, POOL_USER_PEER | 100, 120 * COST_US));
    assert_int_equal(fill(POOL_NEW, 1), 120);
    for (size_t i = 0; i < 100; i++)
        take_one();
    assert_int_equal(taken_of(works, 500), 50);
}

TEST_CASE(too_few_like_jobs_run_at_once_and_alone)
{
    add(2, POOL_NEW, 1, ACTION);
    add(2, POOL_NEW, 1, ACTION + 1);
    add(4, POOL_AHEAD, 0, ACTION);
    for (size_t i = 0; i < 4; i++)
        assert_ptr_equal(take_one(), &works[i]);
}

TEST_CASE(no_batch_takes_work_from_an_idle_worker)
{
    add(5, POOL_NEW, 1, ACTION);
    assert_int_equal(take((struct workforce){.workers = 2, .idle = 1}), 1);
    assert_int_equal(take((struct workforce){.workers = 2, .running_batchable = 1}), 1);
    assert_int_equal(take((struct workforce){.workers = 4, .idle = 1, .running_batchable = 9}), 1);
    add(4, POOL_NEW, 1, ACTION);
    assert_int_equal(take((struct workforce){.workers = 2, .idle = 1}), 3);
    assert_int_equal(take((struct workforce){.workers = 2, .running_batchable = 3}), 3);
}

TEST_CASE(a_batch_spans_users_and_classes_and_the_stock_fills_it)
{
    add(1, POOL_STARTED, 1, ACTION);
    add(1, POOL_NEW, 2, ACTION);
    add(1, POOL_OPEN, 3, ACTION);
    add(2, POOL_AHEAD, 0, ACTION);
    add(1, POOL_NEW, 2, ACTION + 1);
    assert_int_equal(take((struct workforce){.workers = 1}), 4);
    assert_int_equal(taken_of(works, 4), 4);
}

TEST_CASE(the_stock_completes_a_batch_that_pays_only_when_full)
{
    add(4, POOL_NEW, 1, ACTION);
    add(4, POOL_NEW, 1, ACTION + 1);
    works[0].likeness = ACTION + 2;
    for (size_t i = 0; i < work_count; i++)
        works[i].pays_from = LANES;
    add(1, POOL_AHEAD, 0, ACTION);
    assert_ptr_equal(take_one(), &works[0]);
    assert_int_equal(take(lone_worker), 4);
    assert_int_equal(taken_of(&works[8], 1), 1);
}

TEST_CASE(removed_work_never_runs)
{
    add(2, POOL_NEW, 1, 0);
    add(1, POOL_NEW, 2, 0);
    schedule_remove(&schedule, &works[0]);
    schedule_remove(&schedule, &works[2]);
    assert_ptr_equal(take_one(), &works[1]);
    assert_int_equal(take(lone_worker), 0);
}

int main(void)
{
    return sodium_init() < 0 || run_test_cases(set_up, tear_down);
}
