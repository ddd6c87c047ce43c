/* Local users who watch a rotating key. */
#ifndef ISOKEX_LINK_CORE_WATCHERS_H
#define ISOKEX_LINK_CORE_WATCHERS_H

#include "daemon/link/core/shared_keys.h"
#include "daemon/util/error.h"
#include "proto/isokex.pb-c.h"

struct key_watcher {
    uint64_t period;
    /* Only NEW has more than key->id, which is NULL for REVOKED without a key. REVOKED is the
     * last: the watcher has ended. */
    void (*notify)(struct key_watcher *watcher, Isokex__WatchEvent__Kind kind,
                   const struct key_view *key);

    struct key_watch *watch;
    struct list in_watch;
    struct deadline in_periods;
};

/* A service and a length that are watched with a peer, and have no key. */
struct keyless_watch {
    const char *peer, *service;
    size_t length;
    bool linked, peer_watches_it;
    const char *other_service; /* One that only the peer watches, or NULL. */
    size_t other_length;
};

bool watchers_add(struct mesh *mesh, struct key_watcher *watcher, const char *peer,
                  const char *service, size_t length, struct error *error);
void watchers_remove(struct key_watcher *watcher);

/* Notifies a new watcher of the current key, if there is one. */
void watchers_catch_up(struct key_watcher *watcher);

/* Notifies the watcher that it is revoked, and ends it. */
void watchers_dismiss(struct key_watcher *watcher);

/* Describes the watch that has lacked a key for longest, of those whose service `visible` accepts.
 * It looks at a bounded number, and returns false if there is none among them. */
bool watchers_find_keyless(const struct mesh *mesh, struct keyless_watch *found,
                           bool (*visible)(void *context, const char *service), void *context);

#endif
