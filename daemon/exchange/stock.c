#include "daemon/exchange/stock.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/list.h"
#include "daemon/util/metrics.h"

struct stock {
    struct stock_options options;
    struct list shelves;
    uv_timer_t expiry;
};

/* The keys of one kind, oldest first. */
struct stock_shelf {
    struct stock *stock;
    uint32_t likeness;
    size_t count, ready;
    struct list items, link;
};

struct stock_item {
    struct stock_shelf *shelf;
    uint64_t expires_ms;
    struct pool_task *task; /* While it is being made. */
    struct job *job;        /* Afterwards. */
    struct list link;
};

/* Returns its key, if it has one. */
static struct job *remove_item(struct stock_item *item)
{
    struct job *job = item->job;

    item->shelf->count--;
    item->shelf->ready -= job != NULL;
    pool_cancel(item->task);
    list_remove(&item->link);
    free(item);
    return job;
}

static void on_expiry(uv_timer_t *timer);

/* Drops what has expired, and tells the pool whether a shelf is running low. */
static void review(struct stock *stock)
{
    uint64_t now = clock_now_ms(), next = UINT64_MAX;
    bool low = false;

    list_for_each_entry(struct stock_shelf, shelf, &stock->shelves, link) {
        list_for_each_entry(struct stock_item, item, &shelf->items, link) {
            if (item->expires_ms > now) {
                next = item->expires_ms < next ? item->expires_ms : next;
                break;
            }
            job_free(remove_item(item));
        }
        low |= 2 * shelf->ready < shelf->count;
    }
    pool_hurry_ahead(stock->options.pool, low);
    if (next != UINT64_MAX)
        uv_timer_start(&stock->expiry, on_expiry, clock_delay_ms(next), 0);
}

static void on_expiry(uv_timer_t *timer)
{
    review(timer->data);
}

static struct stock_shelf *find_shelf(const struct stock *stock, uint32_t likeness)
{
    list_for_each_entry(struct stock_shelf, shelf, &stock->shelves, link)
        if (shelf->likeness == likeness)
            return shelf;
    return NULL;
}

static void add_shelf(struct stock *stock, uint32_t likeness)
{
    struct stock_shelf *shelf = malloc(sizeof *shelf);

    if (shelf) {
        *shelf = (struct stock_shelf){.stock = stock, .likeness = likeness};
        list_append(&stock->shelves, &shelf->link);
    }
}

struct stock_draw {
    struct stock *stock;
    size_t keep;
};

static struct job *take(void *user, uint32_t likeness)
{
    const struct stock_draw *draw = user;
    struct metrics *metrics = draw->stock->options.metrics;
    struct stock_shelf *shelf = find_shelf(draw->stock, likeness);

    if (!shelf) {
        add_shelf(draw->stock, likeness);
    } else if (shelf->ready > draw->keep) {
        list_for_each_entry(struct stock_item, item, &shelf->items, link) {
            if (item->job) {
                metrics->stock_hits++;
                return remove_item(item);
            }
        }
    }
    metrics->stock_misses++;
    return NULL;
}

void stock_draw(struct stock *stock, struct job_list *jobs, bool open_gate)
{
    struct stock_draw draw = {stock, open_gate ? stock->options.size / 2 : 0};

    review(stock);
    job_list_draw_stock(jobs, take, &draw);
}

static void on_made(void *owner, struct job_list *jobs)
{
    struct stock_item *item = owner;

    item->task = NULL;
    item->job = jobs->jobs[0];
    *jobs = (struct job_list){0};
    item->shelf->ready++;
    review(item->shelf->stock);
}

/* Takes the job. False if no more of its kind are wanted, or memory is short. */
static bool order(struct stock *stock, struct job *job)
{
    struct stock_shelf *shelf = job ? find_shelf(stock, job_likeness(job)) : NULL;
    struct stock_item *item =
        shelf && shelf->count < stock->options.size ? malloc(sizeof *item) : NULL;
    struct job_list jobs = {1, {job}};

    if (!item) {
        job_free(job);
        return false;
    }
    *item =
        (struct stock_item){.shelf = shelf, .expires_ms = clock_now_ms() + stock->options.life_ms};
    item->task = pool_run_jobs(stock->options.pool, POOL_AHEAD, 0, &jobs, on_made, item);
    if (!item->task) {
        free(item);
        return false;
    }
    list_append(&shelf->items, &item->link);
    shelf->count++;
    return true;
}

static bool has_room(const struct stock *stock)
{
    list_for_each_entry(struct stock_shelf, shelf, &stock->shelves, link)
        if (shelf->count < stock->options.size)
            return true;
    return false;
}

void stock_refill(struct stock *stock, struct ake_host *host, const struct identity *identity)
{
    struct job *job;

    if (!has_room(stock))
        return; /* Thousands of handshakes may end at once, and making a job costs randomness. */
    for (size_t kind = 0; handshake_job_ahead(&job, host, identity, kind);)
        if (!order(stock, job))
            kind++;
    review(stock);
}

size_t stock_count(const struct stock *stock)
{
    size_t count = 0;

    list_for_each_entry(struct stock_shelf, shelf, &stock->shelves, link)
        count += shelf->ready;
    return count;
}

struct stock *stock_start(const struct stock_options *options)
{
    struct stock *stock = malloc(sizeof *stock);

    if (stock) {
        *stock = (struct stock){.options = *options};
        uv_timer_init(options->loop, &stock->expiry);
        stock->expiry.data = stock;
    }
    return stock;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void stock_stop(struct stock *stock)
{
    list_for_each_entry(struct stock_shelf, shelf, &stock->shelves, link) {
        list_for_each_entry(struct stock_item, item, &shelf->items, link)
            job_free(remove_item(item));
        free(shelf);
    }
    uv_close((uv_handle_t *)&stock->expiry, on_closed);
}
