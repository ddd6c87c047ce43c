/* The cache of endorsed peers: cards that an authority vouches for. It is bounded, and in memory
 * only. Every card in it has valid keys. Loop thread only. */
#ifndef ISOKEX_TRUST_ENDORSED_H
#define ISOKEX_TRUST_ENDORSED_H

#include "daemon/trust/peers.h"

/* Every card, for `peer list`: pass NULL for the first. NULL past the last. */
struct peer *endorsed_next(const struct host *host, const struct peer *previous);

/* The name's cards, newest first; NULL past the last. */
struct peer *endorsed_find_nth(const struct host *host, const char *name, size_t index);

size_t endorsed_count(const struct host *host);

/* Whoever waits for endorsed_pair. To stop waiting: list_remove(&wait->link). */
struct pairing_wait {
    void (*done)(struct pairing_wait *wait, const struct error *error); /* NULL for success. */
    struct list link;
};

/* Computes an endorsed card's missing pairings, which only nike and sealed keys need: one group
 * action, once, charged to this user. `done` is called later, so look the peer up again then. */
bool endorsed_pair(struct host *host, const struct peer *peer, uint64_t user,
                   struct pairing_wait *wait, struct error *error);

#endif
