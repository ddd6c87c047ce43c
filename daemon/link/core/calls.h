/* What local users ask of a peer: a new key, or a ping. */
#ifndef ISOKEX_LINK_CORE_CALLS_H
#define ISOKEX_LINK_CORE_CALLS_H

#include "daemon/link/core/shared_keys.h"
#include "daemon/link/core/timer.h"
#include "daemon/util/error.h"
#include "proto/isokex.pb-c.h"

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

struct peer_call {
    enum call_kind kind;
    char service[NAME_MAX_LENGTH + 1];
    size_t length, quota;
    uint32_t uid;
    uint64_t ttl;
    uint64_t patience; /* After this long, a failed dial ends the call. */
    uint64_t timeout;
    /* Returns whether the key was handed out. If not, it is released. */
    bool (*done)(struct peer_call *call, const struct call_result *result);

    struct remote *remote;
    struct list in_queue;
    struct timer timer;
    uint64_t started, sent_us;
    uint64_t number; /* On the link, once it is sent. */
    uint8_t id[LINK_ID_BYTES];
    bool has_key;
};

/* Ends in call->done, never before it returns; or in calls_cancel. False if out of memory. */
bool calls_start(struct mesh *mesh, struct peer_call *call, const char *peer);
void calls_cancel(struct peer_call *call);

#endif
