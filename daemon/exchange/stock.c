#include "daemon/exchange/stock.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/list.h"
#include "daemon/util/metrics.h"

struct stock {
    struct stock_options options;
    struct list key_shelves;
    struct list peer_shelves; /* The least recently used is first. */
    size_t peer_count;
    uv_timer_t expiry;
};

/* The keys of one kind, or the encapsulations to one peer, oldest first. */
struct stock_shelf {
    struct stock *stock;
    uint32_t likeness;               /* Of the keys. */
    uint8_t peer[FINGERPRINT_BYTES]; /* The card that the encapsulations are for. */
    uint64_t recent_until_ms;        /* When that peer's shelf goes. */
    size_t count, ready;
    struct list items, link;
};

struct stock_item {
    struct stock_shelf *shelf;
    uint64_t expires_ms;
    struct pool_task *task; /* While it is being made. */
    struct job_list jobs;   /* Afterwards. */
    struct list link;
};

/* Wipes the jobs that it still holds. */
static void remove_item(struct stock_item *item)
{
    item->shelf->count--;
    item->shelf->ready -= item->task == NULL;
    pool_cancel(item->task);
    job_list_clear(&item->jobs);
    list_remove(&item->link);
    free(item);
}

static struct stock_shelf *add_shelf(struct stock *stock, struct list *shelves, uint32_t likeness)
{
    struct stock_shelf *shelf = malloc(sizeof *shelf);

    if (shelf) {
        *shelf = (struct stock_shelf){.stock = stock, .likeness = likeness};
        list_append(shelves, &shelf->link);
    }
    return shelf;
}

static void remove_shelf(struct stock_shelf *shelf)
{
    list_for_each_entry(struct stock_item, item, &shelf->items, link)
        remove_item(item);
    list_remove(&shelf->link);
    free(shelf);
}

static void forget_peer(struct stock_shelf *shelf)
{
    shelf->stock->peer_count--;
    remove_shelf(shelf);
}

struct stock_review {
    uint64_t now_ms, next_expiry_ms;
    bool runs_low;
};

static bool has_expired(struct stock_review *review, uint64_t expires_ms)
{
    if (expires_ms > review->now_ms && expires_ms < review->next_expiry_ms)
        review->next_expiry_ms = expires_ms;
    return expires_ms <= review->now_ms;
}

static void review_shelf(struct stock_review *review, struct stock_shelf *shelf)
{
    list_for_each_entry(struct stock_item, item, &shelf->items, link) {
        if (!has_expired(review, item->expires_ms))
            break;
        remove_item(item);
    }
    review->runs_low |= 2 * shelf->ready < shelf->count;
}

static void on_expiry(uv_timer_t *timer);

/* Drops what has expired, and tells the pool whether a shelf is running low. */
static void review(struct stock *stock)
{
    struct stock_review review = {.now_ms = clock_now_ms(), .next_expiry_ms = UINT64_MAX};

    list_for_each_entry(struct stock_shelf, shelf, &stock->key_shelves, link)
        review_shelf(&review, shelf);
    list_for_each_entry(struct stock_shelf, shelf, &stock->peer_shelves, link) {
        if (has_expired(&review, shelf->recent_until_ms))
            forget_peer(shelf);
        else
            review_shelf(&review, shelf);
    }
    pool_hurry_ahead(stock->options.pool, review.runs_low);
    if (review.next_expiry_ms != UINT64_MAX)
        uv_timer_start(&stock->expiry, on_expiry, clock_delay_ms(review.next_expiry_ms), 0);
}

static void on_expiry(uv_timer_t *timer)
{
    review(timer->data);
}

static struct stock_shelf *find_keys(const struct stock *stock, uint32_t likeness)
{
    list_for_each_entry(struct stock_shelf, shelf, &stock->key_shelves, link)
        if (shelf->likeness == likeness)
            return shelf;
    return NULL;
}

static struct stock_shelf *find_peer(const struct stock *stock, const struct card *peer)
{
    list_for_each_entry(struct stock_shelf, shelf, &stock->peer_shelves, link)
        if (memcmp(shelf->peer, peer->fingerprint, FINGERPRINT_BYTES) == 0)
            return shelf;
    return NULL;
}

struct stock_draw {
    struct stock *stock;
    size_t keep;
};

static struct job *take_key(void *user, uint32_t likeness)
{
    const struct stock_draw *draw = user;
    struct metrics *metrics = draw->stock->options.metrics;
    struct stock_shelf *shelf = find_keys(draw->stock, likeness);

    if (!shelf) {
        add_shelf(draw->stock, &draw->stock->key_shelves, likeness);
    } else if (shelf->ready > draw->keep) {
        list_for_each_entry(struct stock_item, item, &shelf->items, link) {
            if (!item->task) {
                struct job *key = item->jobs.jobs[--item->jobs.count];

                metrics->stock_hits++;
                remove_item(item);
                return key;
            }
        }
    }
    metrics->stock_misses++;
    return NULL;
}

static void take_encapsulation(struct stock_shelf *shelf, struct job_list *jobs)
{
    struct metrics *metrics = shelf->stock->options.metrics;

    list_for_each_entry(struct stock_item, item, &shelf->items, link) {
        if (!item->task && job_list_use_encapsulation(jobs, &item->jobs)) {
            metrics->stock_hits++; /* It holds a one-time key. */
            metrics->stock_encapsulation_hits++;
            remove_item(item);
            return;
        }
    }
}

void stock_draw(struct stock *stock, struct job_list *jobs, const struct card *peer, bool open_gate)
{
    struct stock_draw draw = {stock, open_gate ? stock->options.size / 2 : 0};

    review(stock);
    struct stock_shelf *shelf = peer ? find_peer(stock, peer) : NULL;
    if (shelf)
        take_encapsulation(shelf, jobs);
    job_list_draw_stock(jobs, take_key, &draw);
}

static void on_made(void *owner, struct job_list *jobs)
{
    struct stock_item *item = owner;

    item->task = NULL;
    item->jobs = *jobs;
    *jobs = (struct job_list){0};
    item->shelf->ready++;
    review(item->shelf->stock);
}

/* Takes the jobs, and has them run for one more item. False if memory is short. */
static bool order(struct stock_shelf *shelf, struct job_list *jobs)
{
    const struct stock_options *options = &shelf->stock->options;
    struct stock_item *item = malloc(sizeof *item);

    if (!item) {
        job_list_clear(jobs);
        return false;
    }
    *item = (struct stock_item){.shelf = shelf, .expires_ms = clock_now_ms() + options->life_ms};
    item->task = pool_run_jobs(options->pool, POOL_AHEAD, 0, jobs, on_made, item);
    if (!item->task) {
        free(item);
        return false;
    }
    list_append(&shelf->items, &item->link);
    shelf->count++;
    return true;
}

/* Takes the job. False if no more of its kind are wanted, or memory is short. */
static bool order_key(struct stock *stock, struct job *job)
{
    struct stock_shelf *shelf = job ? find_keys(stock, job_likeness(job)) : NULL;

    if (shelf && shelf->count < stock->options.size)
        return order(shelf, &(struct job_list){1, {job}});
    job_free(job);
    return false;
}

static bool has_room_for_keys(const struct stock *stock)
{
    list_for_each_entry(struct stock_shelf, shelf, &stock->key_shelves, link)
        if (shelf->count < stock->options.size)
            return true;
    return false;
}

void stock_refill(struct stock *stock, struct ake_host *host, const struct identity *identity)
{
    struct job *job;

    if (!has_room_for_keys(stock))
        return; /* Thousands of handshakes may end at once, and making a job costs randomness. */
    for (size_t kind = 0; handshake_job_ahead(&job, host, identity, kind);)
        if (!order_key(stock, job))
            kind++;
    review(stock);
}

void stock_expect_peer(struct stock *stock, struct ake_host *host, const struct identity *identity,
                       const struct card *peer)
{
    size_t size = stock->options.size, wanted = size < STOCK_PER_PEER ? size : STOCK_PER_PEER;
    struct stock_shelf *shelf = find_peer(stock, peer);
    struct job_list jobs;

    if (!shelf) {
        shelf = size > 0 ? add_shelf(stock, &stock->peer_shelves, 0) : NULL;
        if (!shelf)
            return;
        memcpy(shelf->peer, peer->fingerprint, FINGERPRINT_BYTES);
        /* A new peer may never come back, so it gets one. If peers are pushing each other out, even
         * that one would probably be dropped unused, so it gets none. */
        wanted = stock->peer_count++ < size;
        if (wanted == 0)
            forget_peer(container_of(stock->peer_shelves.next, struct stock_shelf, link));
    }
    list_move_to_end(&stock->peer_shelves, &shelf->link);
    shelf->recent_until_ms = clock_now_ms() + stock->options.life_ms;
    while (shelf->count < wanted && handshake_encapsulation_ahead(&jobs, host, identity, peer) &&
           order(shelf, &jobs))
        continue;
    review(stock);
}

void stock_forget_removed_peers(struct stock *stock, const struct ake_host *host)
{
    list_for_each_entry(struct stock_shelf, shelf, &stock->peer_shelves, link)
        if (!host->find_peer(host->user, shelf->peer))
            forget_peer(shelf);
}

static size_t count_ready(const struct list *shelves)
{
    size_t count = 0;

    list_for_each_entry(struct stock_shelf, shelf, shelves, link)
        count += shelf->ready;
    return count;
}

size_t stock_keys(const struct stock *stock)
{
    return count_ready(&stock->key_shelves);
}

size_t stock_encapsulations(const struct stock *stock)
{
    return count_ready(&stock->peer_shelves);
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
    list_for_each_entry(struct stock_shelf, shelf, &stock->key_shelves, link)
        remove_shelf(shelf);
    list_for_each_entry(struct stock_shelf, shelf, &stock->peer_shelves, link)
        remove_shelf(shelf);
    uv_close((uv_handle_t *)&stock->expiry, on_closed);
}
