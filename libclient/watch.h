/* Watches. The caller sees each epoch once, and always learns when its key is no longer good: from
 * the daemon, or from the library if the daemon has gone away or fallen silent.
 *
 * A watch of a grant is kept up in the same way, and has a confirmed grant in place of a key. */
#ifndef ISOKEX_LIBCLIENT_WATCH_H
#define ISOKEX_LIBCLIENT_WATCH_H

#include "libclient/reply.h"

struct client_watch {
    bool accepted;             /* The daemon has accepted the watch at least once. */
    bool has_epoch;            /* The caller has been given a key. */
    bool live;                 /* The caller has not yet been told that this key has ended. */
    uint8_t epoch[EPOCH_SIZE]; /* Of the last key that the caller was given. */
    char *problem;             /* From isokex_watch_report(), or NULL. */

    uint8_t (*cards)[FINGERPRINT_SIZE]; /* Those of the last confirmed grant. */
    size_t card_count;
};

bool watch_is_of_grant(const isokex_call *call);

/* Handles a response to a watch, and takes ownership of the reply. */
void watch_receive(isokex_call *call, struct reply *reply);

/* If the caller holds a live key from this call, gives it an ISOKEX_EVENT_EXPIRED. If it
 * holds a confirmed grant, gives it an unconfirmed one. */
void watch_expire(isokex_call *call);

#endif
