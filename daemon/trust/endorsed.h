/* The cache of endorsed peers: cards that an authority vouches for. It is bounded, and in memory
 * only. Every card in it has valid keys. Loop thread only. */
#ifndef ISOKEX_TRUST_ENDORSED_H
#define ISOKEX_TRUST_ENDORSED_H

#include "daemon/trust/claim.h"
#include "daemon/trust/peers.h"

struct endorsed *endorsed_new(void);
void endorsed_free(struct endorsed *all);

/* Cancels the work on the pool. */
void endorsed_close(struct host *host);

/* Every card, for `peer list`: pass NULL for the first. NULL past the last. */
struct peer *endorsed_next(const struct host *host, const struct peer *previous);

/* The name's cards, newest first; NULL past the last. */
struct peer *endorsed_find_nth(const struct host *host, const char *name, size_t index);

struct peer *endorsed_find_prefix(const struct host *host, const uint8_t *prefix);

size_t endorsed_count(const struct host *host);
uint64_t endorsed_evictions(const struct host *host);

/* claim_new, or the cached claim if it has the same bytes, which then needs no new checks. */
struct claim *endorsed_claim(const struct host *host, struct span endorsement, struct error *error);

/* The claim by which a cached card stands. */
struct claim *endorsed_claim_of(const struct peer *peer);

/* Needs a claim with valid keys, whose sender has completed a handshake or been introduced. Checks
 * that it still stands, and makes room by forgetting the idle peers that were met longest ago. */
struct peer *endorsed_adopt(struct host *host, struct claim *claim, struct error *error);

/* Drops the cards that have expired, or whose names are now pinned or blocked, and announces the
 * revocations. If it returns true, the caller must tell the observers of a change. */
bool endorsed_review(struct host *host);

/* After a reload: has the workers ask the new authorities about every card, one by one, and revokes
 * those that they refuse. The observers hear of a change when that is over. */
void endorsed_judge_again(struct host *host);
bool endorsed_are_being_judged(const struct host *host);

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
