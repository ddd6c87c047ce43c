/* The keys of a watch. Each is called an epoch. While both ends have watchers, the link's leader
 * starts one in each period:
 *
 *     leader                        follower
 *     Prepare(n)            ->      derives the key
 *     tells its watchers    <-      Acknowledge(n)
 *     Activate(n)           ->      tells its watchers
 *
 * An epoch's id and key derive from the link's secret and n, so no failure can give one id two
 * keys. A failure can leave the follower one epoch behind, so a new link starts an epoch at once.
 */
#ifndef ISOKEX_LINK_CORE_EPOCHS_H
#define ISOKEX_LINK_CORE_EPOCHS_H

#include "daemon/link/core/rate_limit.h"
#include "daemon/link/core/records.h"
#include "daemon/link/core/shared_keys.h"
#include "daemon/link/core/timer.h"

struct key_watch;

struct epoch {
    uint64_t number; /* That of its Prepare record. 0 for no epoch. */
    uint64_t period;
    uint8_t id[LINK_ID_BYTES];
    struct key_origin origin;
};

/* Part of a watch. */
struct epochs {
    struct epoch current, prepared;
    /* In secret memory. It is NULL until we have a watcher, since a peer needs no grant to
     * subscribe, and must not be able to use up that memory. */
    struct epoch_keys *keys;
    struct table_node by_number; /* In the remote peer's prepared_epochs. */
    bool acknowledge_due;        /* We follow, and have not yet acknowledged `prepared`. */
    uint64_t activated_at;
    struct rate_limit rate;
    struct timer next_step; /* For the leader's Prepare, or the follower's Acknowledge. */
    struct timer expiry;    /* For the current key, or the end of the wait for the first. */
    struct list in_ages;
};

/* Needs zeroed epochs. Returns false if memory runs out, and then needs no epochs_free. */
bool epochs_init(struct key_watch *watch);
void epochs_free(struct key_watch *watch);

/* Call it before adding a local watcher. Returns false if memory runs out. */
bool epochs_allocate_keys(struct key_watch *watch);

/* The first local watcher has come: it counts as expired unless it gets a key in link-timeout. */
void epochs_start(struct key_watch *watch);

/* The last local watcher has left: wipes the keys. */
void epochs_stop(struct key_watch *watch);

/* Plans the leader's next Prepare. Call it when either end's period changes, or the link closes.
 * `restart` asks for an epoch at once, because one end may lack the current key. */
void epochs_schedule(struct key_watch *watch, bool restart);

/* The current key, whose id is NULL if there is none. The watch must have a local watcher. */
struct key_view epochs_view(const struct key_watch *watch);

void epochs_on_prepare(struct link *link, const Isokex__Link__Prepare *record);

/* Handles an Acknowledge at the leader, or an Activate at the follower. */
void epochs_on_activate(struct link *link, uint64_t number);

/* When the oldest current key of any watch was activated, or NEVER. */
uint64_t epochs_oldest_key(const struct mesh *mesh);

#endif
