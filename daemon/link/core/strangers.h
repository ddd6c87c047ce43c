/* Strangers: incoming connections that have not yet proved to be a peer.
 *
 * Anyone can open one, and checking a well-formed M1 at the gate costs a hash for every known peer.
 * So their number is limited, and at the limit the source address with the most connections loses
 * its oldest. Only one M1 is checked at a time: the newest from the source with the fewest
 * connections. A flood therefore delays mostly itself.
 */
#ifndef ISOKEX_LINK_CORE_STRANGERS_H
#define ISOKEX_LINK_CORE_STRANGERS_H

#include "daemon/link/core/link_handshake.h"
#include "daemon/util/tally.h"

#define LINK_SOURCE_BYTES 16

struct mesh;

struct strangers {
    struct list all;       /* Their links, oldest first. */
    struct tally sources;  /* How many there are from each source. */
    struct link *checking; /* The one whose M1 is being checked at the gate, or NULL. */
    size_t queued;         /* How many are STRANGER_QUEUED. */
};

enum stranger_wait {
    STRANGER_NOT_WAITING, /* Its handshake runs, or the link is no stranger. */
    STRANGER_SILENT,      /* Its M1 has not arrived. */
    STRANGER_QUEUED,      /* Its M1 waits to be checked. */
    STRANGER_THROTTLED,   /* Its M1 passed the gate, but that peer has opened too many links. */
};

/* Part of a link. It is all zeros if the link is no stranger. */
struct stranger {
    struct list in_all;
    struct tally_entry *source;
    enum stranger_wait wait;
    const struct remote_peer *throttled_peer; /* Only compared: it may have been freed. */
};

/* ---- Events ---- */

/* A connection has come in. Connections with equal `source` count as coming from one host.
 * `address` is the other end's, for the log. Returns NULL if memory runs out. */
struct link *strangers_accept(struct mesh *mesh, void *socket,
                              const uint8_t source[LINK_SOURCE_BYTES], const char *address);

/* A handshake's initiator has passed the gate as `peer`, which is NULL if anyone could have passed.
 * If this returns false, the handshake must fail as busy, before any public-key work. */
bool strangers_admit(struct link_handshake *handshake, const char *peer);

/* ---- For the rest of this folder ---- */

/* Also closes their links. */
void strangers_free(struct strangers *strangers);

/* Starts to check the next M1, unless one is being checked. */
void strangers_run(struct mesh *mesh);
void strangers_on_first_message(struct link *link, const uint8_t *message, size_t size);

/* Queues the M1 of a throttled stranger again, now that its wait is over. */
void strangers_retry(struct link *link);

/* The link has been authenticated or closed. Does nothing if it is no stranger. */
void strangers_remove(struct link *link);

#endif
