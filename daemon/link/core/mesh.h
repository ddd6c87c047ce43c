/* This daemon's side of all its links (docs/links.md), as a state machine without I/O.
 *
 * Sockets, handshakes, policy, time and coins belong to a "world": the daemon, or a simulation.
 * The world reports events by the calls below, and calls mesh_run after each round of them.
 * Nothing that the mesh calls may call back into it. Times are in milliseconds, on a clock that
 * counts time asleep.
 */
#ifndef ISOKEX_LINK_CORE_MESH_H
#define ISOKEX_LINK_CORE_MESH_H

#include "daemon/link/core/key_store.h"
#include "daemon/util/error.h"
#include "proto/isokex.pb-c.h"

#define LINK_VERSION 2
#define LINK_MIN_PERIOD_MS 100                 /* Of renewals, timeouts and watches. */
#define LINK_MAX_PERIOD_MS ((uint64_t)1 << 40) /* Of those and of keys: no sum overflows. */
#define LINK_MAX_SUBJECTS 1024                 /* Watched (service, length) pairs for each peer. */
#define LINK_SOURCE_BYTES 16
#define ADDRESS_TEXT_BYTES 80

struct channel;
struct link;
struct mesh;

/* The member of a timer that fires at its deadline. */
struct timer {
    struct deadline deadline;
    void (*fire)(struct mesh *mesh, struct timer *timer);
};

/* A key as its user sees it. Valid during the call that receives it. */
struct key_view {
    const uint8_t *id, *key;
    size_t length;
    const struct key_label *label;
    uint64_t expires_in;
};

/* ---- What local users ask for. The caller owns these, and fills in their first part. ---- */

enum call_kind {
    CALL_NEW,
    CALL_FRESH,
    CALL_PING,
};

struct call_result {
    const char *peer;
    const struct error *error;      /* NULL on success. */
    Isokex__PingReply__Stage stage; /* The step that failed, if one did. */
    struct key_view key;
    uint64_t round_trip_us;
};

struct call {
    enum call_kind kind;
    char service[NAME_MAX_LENGTH + 1];
    size_t length, quota;
    uint32_t uid;
    uint64_t ttl;
    uint64_t patience; /* After this long, a failed dial ends the call. */
    uint64_t timeout;
    /* Returns whether the key was handed out. If not, it is released. */
    bool (*done)(struct call *call, const struct call_result *result);

    struct remote *remote;
    struct list in_queue;
    struct timer timer;
    uint64_t started, sent_us;
    uint64_t number; /* On the link, once it is sent. */
    uint8_t id[LINK_ID_BYTES];
    bool has_key;
};

struct watcher {
    uint64_t period;
    /* Only NEW has more than key->id, which is NULL for REVOKED without a key. REVOKED is the
     * last: the watcher has ended. */
    void (*notify)(struct watcher *watcher, Isokex__WatchEvent__Kind kind,
                   const struct key_view *key);

    struct watch *watch;
    struct list in_watch;
    struct deadline in_periods;
};

/* A service and a length that are watched with a peer, and have no key. */
struct starved_watch {
    const char *peer, *service;
    size_t length;
    bool linked, peer_watches_it;
    const char *other_service; /* One that only the peer watches, or NULL. */
    size_t other_length;
};

/* ---- The world ---- */

struct mesh_limits {
    uint64_t renew, timeout, max_ttl;
    size_t keys, keys_per_peer, strangers;
};

enum card_standing {
    CARDS_CURRENT,
    CARDS_OUTDATED, /* A new handshake would use another card or identity. */
    CARDS_REMOVED,  /* The peer's card is no longer trusted. */
};

struct channel_terms {
    bool initiator;
    bool on_link;      /* The peer is already authenticated. */
    const char *peer;  /* NULL for a responder that takes any. */
    const char *label; /* In the place of a service's name. */
    const uint8_t *context;
    size_t context_size;
    const uint32_t *uid; /* The local user who asked for it, or NULL. */
};

struct mesh_world {
    uint64_t (*now)(void *world);
    uint64_t (*stopwatch_us)(void *world);
    void (*random)(void *world, void *bytes, size_t size);

    /* Whether the peer can be dialled at all. */
    bool (*has_address)(void *world, const char *peer);
    /* Returns a socket, or NULL and the cause. Leads to link_connected or link_lost. */
    void *(*dial)(void *world, struct link *link, const char *peer, struct error *error);
    /* One whole frame. Returns how many bytes now wait to be sent on this socket. */
    size_t (*write)(void *world, void *socket, const uint8_t *frame, size_t size);
    /* No event follows. */
    void (*close)(void *world, void *socket);

    /* An fsxy handshake with purpose `link`, or NULL. It reports by the channel_ calls. */
    void *(*handshake_start)(void *world, struct channel *channel,
                             const struct channel_terms *terms);
    void (*handshake_receive)(void *world, void *handshake, const uint8_t *message, size_t size);
    void (*handshake_cancel)(void *world, void *handshake);
    /* What a handshake with this peer costs our end in CPU time. */
    uint64_t (*handshake_cost_us)(void *world, const char *peer);

    /* Whether this host grants the service to the peer of this secret. An action is audited. */
    bool (*grants)(void *world, const struct ake_result *secret, const char *service,
                   const char *action, struct error *error);
    /* Whether the service has a section in the config. */
    bool (*is_listed)(void *world, const char *service);
    enum card_standing (*cards)(void *world, const struct ake_result *secret);
};

struct mesh_figures {
    uint64_t links, strangers, keys, watchers, watchers_expired;
    uint64_t links_made, links_failed, strangers_dropped, renewals, keys_made, keys_taken, epochs;
};

struct mesh_ages {
    uint64_t link_secret, watch_key; /* The oldest of each. */
};

/* ---- Calls into the mesh ---- */

/* NULL if out of memory. */
struct mesh *mesh_new(const struct mesh_world *operations, void *world, const char *own_name,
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

/* Ends in call->done, never before it returns; or in mesh_cancel. False if out of memory. */
bool mesh_call(struct mesh *mesh, struct call *call, const char *peer);
void mesh_cancel(struct mesh *mesh, struct call *call);

bool mesh_get(struct mesh *mesh, struct key_view *key, const uint8_t *id, const char *service);

/* Erases the key here, and at the peer if its link is up. */
void mesh_release(struct mesh *mesh, const uint8_t *id, const char *service);

bool mesh_watch(struct mesh *mesh, struct watcher *watcher, const char *peer, const char *service,
                size_t length, struct error *error);
void mesh_unwatch(struct mesh *mesh, struct watcher *watcher);

/* Notifies a new watcher of the current key, if there is one. */
void mesh_catch_up(struct watcher *watcher);

/* Notifies the watcher that it is revoked, and ends it. */
void mesh_dismiss(struct mesh *mesh, struct watcher *watcher);

/* Describes the watch that has lacked a key for longest, of those whose service `visible` accepts.
 * It looks at a bounded number, and returns false if there is none among them. */
bool mesh_find_starved(const struct mesh *mesh, struct starved_watch *found,
                       bool (*visible)(void *context, const char *service), void *context);

/* A connection has come in. Strangers from one `source` share one turn. `address` is the far end's,
 * for the log. NULL if out of memory. */
struct link *link_accept(struct mesh *mesh, void *socket, const uint8_t source[LINK_SOURCE_BYTES],
                         const char *address);
void link_connected(struct link *link, const char *address);
void link_receive(struct link *link, const uint8_t *bytes, size_t size);

/* The socket has failed or ended. The mesh closes it. */
void link_lost(struct link *link, Isokex__PingReply__Stage stage, const char *reason);

/* The initiator has passed the gate. `peer` is NULL if a stranger could have passed it too. False
 * means that the handshake must fail as busy, before any public-key work. */
bool channel_admits(struct channel *channel, const char *peer);
void channel_send(struct channel *channel, const uint8_t *message, size_t size);

/* Each ends the handshake. `last` is the initiator's M3. */
void channel_established(struct channel *channel, const struct ake_result *secret,
                         const uint8_t *last, size_t size);
void channel_failed(struct channel *channel, bool busy, const char *reason);

#endif
