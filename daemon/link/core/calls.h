/* Calls: what local users ask of a peer, namely `new` and `ping`.
 *
 * A call waits for a link, is sent, and is answered. If the link breaks first, the call starts
 * again on the next link, and its key gets another id. A call for a fresh key is first sent as a
 * Probe, so that a refusal costs neither end a handshake.
 *
 * A call for several keys offers each, so the peer cannot tell it from several calls. If the peer
 * refuses one of them, the call fails, and releases the others at both ends.
 */
#ifndef ISOKEX_LINK_CORE_CALLS_H
#define ISOKEX_LINK_CORE_CALLS_H

#include "daemon/link/core/link_handshake.h"
#include "daemon/link/core/shared_keys.h"
#include "daemon/link/core/timer.h"
#include "daemon/util/error.h"
#include "proto/frame.h"

enum call_kind {
    CALL_NEW,   /* Keys from the link's secret. */
    CALL_FRESH, /* A key from a handshake of its own. */
    CALL_PING,
};

struct call_result {
    const char *peer;
    const struct error *error;      /* NULL on success. */
    Isokex__PingReply__Stage stage; /* The step that failed, if one did. */
    const struct key_view *keys;    /* On success, as many as the call asked for. */
    uint64_t round_trip_us;
};

struct peer_call;

/* Returns whether it handed the keys to the user. If it did not, they are released. */
typedef bool call_done(struct peer_call *call, const struct call_result *result);

/* The caller allocates it, and fills in the members up to `done`. */
struct peer_call {
    enum call_kind kind;
    char service[NAME_MAX_LENGTH + 1];
    char label[KEY_LABEL_MAX_BYTES + 1];
    size_t count; /* Of keys: 1 to MAX_BATCH_KEYS for CALL_NEW, 1 for CALL_FRESH, 0 for a ping. */
    uint8_t *ids; /* Room for that many ids. */
    size_t length;
    size_t quota; /* How many keys the user `uid` may hold. */
    uint32_t uid;
    uint64_t ttl;
    uint64_t patience; /* Once the call is this old, a failed attempt at a link ends it. */
    uint64_t timeout;
    call_done *done;

    struct remote_peer *remote;
    struct list in_queue;
    struct timer timer;
    uint64_t started, sent_us;
    uint64_t number, last_number; /* Once it is sent: the next and the last that need an Answer. */
    size_t stored;                /* Our copies of this many keys are in the store, under `ids`. */
};

/* The calls on one link. */
struct sent_calls {
    struct list unanswered;  /* In the order of their numbers. */
    size_t unanswered_count; /* Offers and Probes in flight, even those whose calls have ended. */
    uint64_t answered;       /* The number of the last Answer, apart from a fresh Offer's. */

    /* Calls wait in fair queues. Fresh keys have their own, since a link makes one at a time. */
    struct list queue, fresh_queue;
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

/* Sends as many of the peer's waiting calls as its ready link has room for, and one pass of the
 * event loop has time for. */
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
