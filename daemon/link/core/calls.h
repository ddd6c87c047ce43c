/* Calls: what local users ask of a peer, namely `new` and `ping`.
 *
 * A call waits for a link, is sent, and is answered. If the link breaks first, the call starts
 * again on the next link, and its key gets another id. A call for a fresh key is first sent as a
 * Probe, so that a refusal costs neither end a handshake.
 */
#ifndef ISOKEX_LINK_CORE_CALLS_H
#define ISOKEX_LINK_CORE_CALLS_H

#include "daemon/link/core/link_handshake.h"
#include "daemon/link/core/shared_keys.h"
#include "daemon/link/core/timer.h"
#include "daemon/util/error.h"

enum call_kind {
    CALL_NEW,   /* A key from the link's secret. */
    CALL_FRESH, /* A key from a handshake of its own. */
    CALL_PING,
};

struct call_result {
    const char *peer;
    const struct error *error;      /* NULL on success. */
    Isokex__PingReply__Stage stage; /* The step that failed, if one did. */
    struct key_view key;
    uint64_t round_trip_us;
};

/* The caller allocates it, and fills in the members up to `done`. */
struct peer_call {
    enum call_kind kind;
    char service[NAME_MAX_LENGTH + 1];
    size_t length;
    size_t quota; /* How many keys the user `uid` may hold. */
    uint32_t uid;
    uint64_t ttl;
    uint64_t patience; /* Once the call is this old, a failed attempt at a link ends it. */
    uint64_t timeout;
    /* Returns whether it handed the key to the user. If it did not, the key is released. */
    bool (*done)(struct peer_call *call, const struct call_result *result);

    struct remote_peer *remote;
    struct list in_queue;
    struct timer timer;
    uint64_t started, sent_us;
    uint64_t number; /* That of the record that carried it, once it is sent. */
    uint8_t id[LINK_ID_BYTES];
    bool has_key; /* Our copy is in the store, under `id`. */
};

/* The calls on one link. */
struct sent_calls {
    struct list unanswered;  /* In the order of their numbers. */
    size_t unanswered_count; /* Offers and Probes in flight, even those whose calls have ended. */
    uint64_t answered;       /* The number of the last Answer, apart from a fresh Offer's. */

    /* A link makes one fresh key at a time, so the calls for the others wait in a fair queue. */
    struct list fresh_queue;
    struct peer_call *fresh_call; /* NULL once that call has ended, even if its offer is open. */
    struct key_offer fresh_offer;
    struct link_handshake fresh_handshake;
    uint8_t fresh_id[LINK_ID_BYTES]; /* For releasing the key if its call has ended. */
};

/* ---- Requests of local users ---- */

/* The call ends either in call->done, which never runs before this returns, or in calls_cancel.
 * Returns false if memory runs out. */
bool calls_start(struct mesh *mesh, struct peer_call *call, const char *peer);
void calls_cancel(struct peer_call *call);

/* ---- For the rest of this folder ---- */

void calls_init(struct link *link);

/* Sends as many of the peer's waiting calls as its ready link has room for. */
void calls_send(struct link *link);

/* Returns false if the answer breaks the protocol. */
bool calls_on_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict);

/* The link has closed. The calls that it left unanswered wait for the next link. */
void calls_requeue(struct link *link);

/* Fails waiting calls with the peer's last failure: all, or those older than their patience. */
void calls_give_up(struct remote_peer *remote, bool all);

/* Fails every call, because the peer was removed. Its links must be closed first. */
void calls_revoke(struct remote_peer *remote);

#endif
