/* The Hello records, which make an authenticated link ready. They settle its terms, and which link
 * stays when there are two with one peer. */
#ifndef ISOKEX_LINK_CORE_HELLO_H
#define ISOKEX_LINK_CORE_HELLO_H

#include "daemon/link/core/records.h"

struct link_terms {
    bool leads;   /* This end is the leader. The other is the follower. */
    bool greeted; /* hello_greet has been called. */
    bool held;    /* We dialled, and the Hellos wait for the outcome of an upgrade. */
    Isokex__Link__Hello held_hello; /* The peer's, if it came meanwhile. Else its version is 0. */
    uint32_t version;               /* 0 until the peer's Hello has been handled. */
    uint64_t instance, serial;      /* From the peer's Hello. */
    uint64_t renew, timeout;        /* As agreed. */
    uint64_t own_renew;             /* As configured here. */
    bool peer_renews_early;         /* The peer asked for less than `renew`, and was throttled. */
};

/* When two processes last competed for one peer's link, and when we last warned. 0 for never. */
struct clone_history {
    uint64_t contested_at, warned_at;
};

/* Starts our stream, and says Hello if we follow. A listener calls it once it has checked M3. A
 * dialler waits for the listener's stream to start, so that nothing arrives during that check. */
void hello_greet(struct link *link);
void hello_receive(struct link *link, const Isokex__Link__Hello *hello);

/* An upgrade has ended, one way or the other. Goes on with the Hellos, if they waited for it. */
void hello_resume(struct link *link);

#endif
