/* This daemon's side of all its links (docs/links.md), as a state machine without I/O.
 *
 * Sockets, handshakes, policy, time and coins belong to a "world": the daemon, or a simulation.
 * The world reports events by the calls below, and calls mesh_run after each round of them.
 * Nothing that the mesh calls may call back into it. Times are in milliseconds, on a clock that
 * counts time asleep.
 */
#ifndef ISOKEX_LINK_CORE_MESH_H
#define ISOKEX_LINK_CORE_MESH_H

#include "daemon/link/core/callbacks.h"
#include "daemon/link/core/key_store.h"

#define LINK_VERSION 2
#define LINK_MIN_PERIOD_MS 100                 /* Of renewals, timeouts and watches. */
#define LINK_MAX_PERIOD_MS ((uint64_t)1 << 40) /* Of those and of keys: no sum overflows. */
#define LINK_MAX_SUBJECTS 1024                 /* Watched (service, length) pairs for each peer. */

struct mesh;

struct mesh_limits {
    uint64_t renew, timeout, max_ttl;
    size_t keys, keys_per_peer, strangers;
};

struct mesh_figures {
    uint64_t links, strangers, keys, watchers, watchers_expired;
    uint64_t links_made, links_failed, strangers_dropped, renewals, keys_made, keys_taken, epochs;
};

struct mesh_ages {
    uint64_t link_secret, watch_key; /* The oldest of each. */
};

/* NULL if out of memory. */
struct mesh *mesh_new(const struct mesh_callbacks *operations, void *world, const char *own_name,
                      const struct mesh_limits *limits);

/* Needs every call and watcher to have ended. NULL is fine. */
void mesh_free(struct mesh *mesh);

/* Fires timers, dials, and writes what has been queued. Long work is cut into slices. Returns when
 * it is next due, or NEVER. */
uint64_t mesh_run(struct mesh *mesh);

/* After a change of config, cards or identities. New times apply from each peer's next link. */
void mesh_review(struct mesh *mesh, const struct mesh_limits *limits);
void mesh_revoke(struct mesh *mesh, const char *peer);

/* These take constant time. */
struct mesh_figures mesh_figures(const struct mesh *mesh);
struct mesh_ages mesh_ages(const struct mesh *mesh);

#endif
