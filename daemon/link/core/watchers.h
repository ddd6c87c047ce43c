/* Who watches which rotating key: the local watchers, and the peer, whose Subscribe records say
 * that it has watchers too. epochs.c makes the keys. */
#ifndef ISOKEX_LINK_CORE_WATCHERS_H
#define ISOKEX_LINK_CORE_WATCHERS_H

#include "daemon/link/core/epochs.h"
#include "daemon/util/error.h"

/* WATCH_EVENT(NEW) is WatchEvent.NEW of proto/isokex.proto. */
#define WATCH_EVENT(name) ISOKEX__WATCH_EVENT__KIND__##name

/* One local user's watch. The caller allocates it, and fills in `period` and `notify`. */
struct key_watcher {
    uint64_t period;
    /* For NEW, `key` is complete. For the others it has only an id, which for REVOKED is NULL if
     * there was no key. After REVOKED the watcher has ended. */
    void (*notify)(struct key_watcher *watcher, Isokex__WatchEvent__Kind kind,
                   const struct key_view *key);

    struct key_watch *watch;
    struct list in_watch;
    struct deadline in_periods;
};

/* One rotating key. It exists while either end watches its subject: its service and length. */
struct key_watch {
    struct remote_peer *remote;
    char service[NAME_MAX_LENGTH + 1];
    size_t length;
    struct list in_all, in_keyless;
    struct table_node by_subject;
    struct list watchers;
    struct deadlines periods; /* The watchers' periods, as a heap that gives the shortest. */
    uint64_t own_period, peer_period; /* Each end's shortest, or 0 while it has no watcher. */
    struct epochs epochs;             /* Only epochs.c changes it. */
};

/* The watches with one peer. */
struct peer_watches {
    struct list all;
    struct table by_subject;
    size_t here, there; /* How many have watchers at this end, and at the peer's. */
};

/* For `health`: a watch whose key has expired, or that got none within link-timeout. */
struct keyless_watch {
    const char *peer, *service;
    size_t length;
    bool linked, peer_watches_it;
    const char *other_service; /* A service that only the peer watches, or NULL. */
    size_t other_length;
};

/* ---- Requests of local users ---- */

bool watchers_add(struct mesh *mesh, struct key_watcher *watcher, const char *peer,
                  const char *service, size_t length, struct error *error);
void watchers_remove(struct key_watcher *watcher);

/* Notifies a new watcher of the current key, if there is one. */
void watchers_catch_up(struct key_watcher *watcher);

/* Removes the watcher, and notifies it with REVOKED. */
void watchers_dismiss(struct key_watcher *watcher);

/* Describes the watch that has lacked a key for longest, among those whose service `visible`
 * accepts. It looks at a bounded number of watches, and returns false if none of them qualifies. */
bool watchers_find_keyless(const struct mesh *mesh, struct keyless_watch *found,
                           bool (*visible)(void *context, const char *service), void *context);

/* ---- For the rest of this folder ---- */

struct key_watch *watchers_find_watch(const struct remote_peer *remote, const char *service,
                                      size_t length);

/* Reports NEW or EXPIRED. EXPIRED without an id means that no first key came in time: the watch
 * then counts as keyless, but its watchers get no event. */
void watchers_notify(struct key_watch *watch, Isokex__WatchEvent__Kind kind, struct key_view key);

/* If the watch has watchers and the peer is not subscribed, this frees it. */
void watchers_dismiss_all(struct key_watch *watch);

/* Returns false if the record breaks the protocol. */
bool watchers_on_subscribe(struct link *link, const Isokex__Link__Subscribe *record);
void watchers_link_up(struct remote_peer *remote);
void watchers_link_down(struct remote_peer *remote);
void watchers_revoke(struct remote_peer *remote);

#endif
