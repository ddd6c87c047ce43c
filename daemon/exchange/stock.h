/* Work done ahead for handshakes: one-time key pairs, and CSIDH encapsulations to recent peers.
 * Each is used once, dropped at the end of its life, and never stored. Only use refills the stock,
 * so an unused daemon burns no CPU. Loop thread only. */
#ifndef ISOKEX_EXCHANGE_STOCK_H
#define ISOKEX_EXCHANGE_STOCK_H

#include "crypto/ake/handshake.h"
#include "daemon/pool/pool.h"

#define STOCK_LIFE_MS (5 * 60 * 1000)
#define STOCK_PER_PEER 4 /* The most encapsulations to one peer. */

struct stock;

struct stock_options {
    uv_loop_t *loop;
    struct pool *pool;
    struct metrics *metrics;
    size_t size; /* The most keys of each kind, and the most recent peers. */
    uint64_t life_ms;
};

/* NULL if out of memory. */
struct stock *stock_start(const struct stock_options *options);

/* Wipes the keys. The loop frees the rest. */
void stock_stop(struct stock *stock);

/* Puts finished jobs in place of those of the list that would do the same. `peer` is the card that
 * the list may encapsulate to, or NULL. An unauthenticated caller (`open_gate`) may use only half
 * of the keys, so that strangers cannot drain them. */
void stock_draw(struct stock *stock, struct job_list *jobs, const struct card *peer,
                bool open_gate);

/* Has the missing keys made, of each kind that this identity uses and stock_draw was asked for. */
void stock_refill(struct stock *stock, struct ake_host *host, const struct identity *identity);

/* Notes that a handshake that encapsulated to this peer has succeeded, and has encapsulations made
 * for the next ones. */
void stock_expect_peer(struct stock *stock, struct ake_host *host, const struct identity *identity,
                       const struct card *peer);

/* Wipes the encapsulations to each card that the host no longer finds. */
void stock_forget_removed_peers(struct stock *stock, const struct ake_host *host);

/* How many are ready. */
size_t stock_keys(const struct stock *stock);
size_t stock_encapsulations(const struct stock *stock);

#endif
