/* One-time key pairs made ahead. Each is used once, dropped at the end of its life, and never
 * stored. Only use refills the stock, so an unused daemon burns no CPU. Loop thread only. */
#ifndef ISOKEX_EXCHANGE_STOCK_H
#define ISOKEX_EXCHANGE_STOCK_H

#include "crypto/ake/handshake.h"
#include "daemon/daemon.h"

#define STOCK_LIFE_MS (5 * 60 * 1000)

struct stock;

/* `size` is for each kind of key. NULL if out of memory. */
struct stock *stock_start(struct daemon *daemon, size_t size, uint64_t life_ms);

/* Wipes the keys. The loop frees the rest. */
void stock_stop(struct stock *stock);

/* Puts finished keys in place of the list's jobs that would make them. Behind an open gate it
 * leaves half of the stock, so that strangers cannot drain it. */
void stock_draw(struct stock *stock, struct job_list *jobs, bool open_gate);

/* Orders what is missing of the kinds that this identity uses and that were asked for. */
void stock_refill(struct stock *stock, struct ake_host *host, const struct identity *identity);

/* The keys that are ready. */
size_t stock_count(const struct stock *stock);

#endif
