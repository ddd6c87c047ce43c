/* One-time key pairs made ahead. Each is used once, dropped at the end of its life, and never
 * stored. Only use refills the stock, so an unused daemon burns no CPU. Loop thread only. */
#ifndef ISOKEX_EXCHANGE_STOCK_H
#define ISOKEX_EXCHANGE_STOCK_H

#include "crypto/ake/handshake.h"
#include "daemon/pool/pool.h"

#define STOCK_LIFE_MS (5 * 60 * 1000)

struct stock;

struct stock_options {
    uv_loop_t *loop;
    struct pool *pool;
    struct metrics *metrics;
    size_t size; /* For each kind of key. */
    uint64_t life_ms;
};

/* NULL if out of memory. */
struct stock *stock_start(const struct stock_options *options);

/* Wipes the keys. The loop frees the rest. */
void stock_stop(struct stock *stock);

/* Puts finished keys in place of the list's jobs that would make them. An unauthenticated
 * caller (`open_gate`) may use only half of the stock, so that strangers cannot drain it. */
void stock_draw(struct stock *stock, struct job_list *jobs, bool open_gate);

/* Has the missing keys made, of each kind that this identity uses and stock_draw was asked for. */
void stock_refill(struct stock *stock, struct ake_host *host, const struct identity *identity);

/* The keys that are ready. */
size_t stock_count(const struct stock *stock);

#endif
