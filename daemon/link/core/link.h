/* One TCP connection with another daemon: how it opens, how its bytes divide into frames, and how
 * it ends. */
#ifndef ISOKEX_LINK_CORE_LINK_H
#define ISOKEX_LINK_CORE_LINK_H

#include "daemon/link/core/preamble.h"
#include "daemon/link/core/strangers.h"
#include "daemon/link/core/timer.h"
#include "daemon/util/error.h"

#define ADDRESS_TEXT_BYTES 80
#define LINK_MAX_FRAME 8209 /* The longest body: a full batch of records, encrypted. */

/* PING_STAGE(DNS) is PingReply.DNS of proto/isokex.proto: the step at which something failed. */
#define PING_STAGE(name) ISOKEX__PING_REPLY__STAGE__##name

/* Two reasons for link_fail. */
#define LINK_NO_MEMORY "this daemon is out of memory"
#define LINK_VIOLATION(what) "the peer broke the link protocol: " what "; check its version and log"

struct remote_peer;

enum link_state {
    LINK_CONNECTING, /* The dialler waits for TCP. */
    LINK_CHALLENGE,  /* The dialler waits for the listener's challenge. */
    LINK_ASKED,      /* The dialler waits for the listener's endorsement. */
    LINK_HANDSHAKE,  /* The opening handshake has not ended. A listener starts here. */
    LINK_GREETING,   /* The peer is authenticated, and we wait for its Hello. */
    LINK_READY,
    LINK_CLOSED,
};

struct link {
    struct mesh *mesh;
    void *socket;
    enum link_state state;
    bool dialled;                     /* This end made the connection. */
    bool has_spoken;                  /* The other end has sent at least a byte. */
    char address[ADDRESS_TEXT_BYTES]; /* The other end's, for the log. */
    unsigned fallback; /* Unless 0, we dialled it in an older suite: see has_fallback. */
    uint64_t opened_at;
    struct remote_peer *remote; /* NULL for a stranger. */
    struct list in_list;        /* In its remote peer's candidates, or among the closed links. */
    struct link_handshake opening;
    struct link_session *session; /* NULL until the peer is authenticated. */

    uint8_t *partial; /* The start of a frame whose rest has not arrived. */
    size_t partial_size;
    size_t backlog; /* How many bytes waited to be sent after the last write. */

    /* Once these are initialised, only the named file changes them. */
    struct preamble preamble; /* preamble.c */
    struct stranger stranger; /* strangers.c */
    struct timer timer;       /* link_timer.c, and strangers.c while it throttles the link. */
    struct outbox *outbox;    /* stream.c. It is allocated with the session. */
    struct list in_unflushed; /* stream.c */
};

/* ---- Events on the socket ---- */

void link_connected(struct link *link, const char *address);
void link_receive(struct link *link, const uint8_t *bytes, size_t size);

/* The socket has failed or ended. The mesh will close it. */
void link_lost(struct link *link, Isokex__PingReply__Stage stage, const char *reason);

/* ---- For the rest of this folder ---- */

/* Returns NULL if memory runs out. */
struct link *link_new(struct mesh *mesh, enum link_state state);
void link_dial(struct remote_peer *remote);

/* Makes this link its peer's ready one. The peer must have no other. */
void link_make_ready(struct link *link);

/* Visits the peer's ready link and its candidates. `visit` may close the link that it is given. */
void link_visit_all(struct remote_peer *remote, void (*visit)(struct link *link));

/* Each sends one frame. Sending never closes a link. The second saves a copy: `frame` has room for
 * the header, and then the body. */
void link_write(struct link *link, const uint8_t *body, size_t size);
void link_write_in_place(struct link *link, uint8_t *frame, size_t body_size);

/* A closed link stays in memory until mesh_run frees it, and ignores every operation. link_fail
 * also logs the reason, and keeps it for the peer's calls. */
void link_close(struct link *link);
void link_fail(struct link *link, const char *format, ...) PRINTF_LIKE(2);

/* Fails a link because this daemon is overloaded. A dialler that is not yet authenticated is told
 * so, since it would otherwise report that its card was refused. */
void link_fail_busy(struct link *link, const char *reason);

/* Frees at most `limit` closed links, and closes their sockets. */
void link_free_closed(struct mesh *mesh, size_t limit);

#endif
