/* The peers that the mesh is dealing with, and when to dial them. A peer has an entry while there
 * is a link, a call or a watch for it, and until its throttle and its back-off have run out. */
#ifndef ISOKEX_LINK_CORE_REMOTE_PEER_H
#define ISOKEX_LINK_CORE_REMOTE_PEER_H

#include "daemon/link/core/hello.h"
#include "daemon/link/core/watchers.h"

struct remote_peers {
    struct table by_name;
    struct list all;
    struct list changed;   /* Those that remote_peers_run has yet to look at. */
    struct list undialled; /* Those that an earlier run had no dial left for. */
    unsigned dials_left;   /* In this run. */
};

struct remote_peer {
    struct mesh *mesh;
    char name[NAME_MAX_LENGTH + 1];
    struct table_node by_name;
    struct list in_all, in_changed, in_undialled;
    struct timer timer; /* For the next dial, for sending more calls, or for freeing the entry. */

    /* The last failure of a link, or of an attempt at one. */
    uint64_t failed_at;
    unsigned failures; /* How many in a row. */
    uint16_t jitter;   /* Random, for the pause that follows. */
    Isokex__PingReply__Stage failed_stage;
    Isokex__Error__Code failure_code;
    char failure[600];

    /* Once these are initialised, only the named file changes them. */
    struct link *link;              /* link.c: the one that is ready, or NULL. */
    struct list candidates;         /* link.c: those dialled or authenticated, but not yet ready. */
    unsigned fallback;              /* link.c: for the next link that we dial. */
    struct list waiting_calls;      /* calls.c: those that have not been sent. */
    struct peer_watches watches;    /* watchers.c */
    struct table prepared_epochs;   /* epochs.c: by their numbers. */
    struct rate_limit handshakes;   /* throttle.c */
    struct rate_limit endorsements; /* throttle.c */
    struct clone_history clones;    /* hello.c */
};

/* Also closes their links. */
void remote_peers_free(struct remote_peers *remotes);

/* For each peer that has changed: sends its waiting calls, dials it, or frees it. Then flushes the
 * links. It dials only a bounded number of peers, and returns false if more are waiting. */
bool remote_peers_run(struct mesh *mesh);

/* Checks each link against the present cards and identities, and ends every back-off. */
void remote_peers_review(struct remote_peers *remotes);

struct remote_peer *remote_peer_find(const struct mesh *mesh, const char *name);

/* Finds the entry or makes one, which mesh_run frees again unless it is put to use. Returns NULL if
 * memory runs out. */
struct remote_peer *remote_peer_open(struct mesh *mesh, const char *name);

/* Makes the next remote_peers_run look at this peer. */
void remote_peer_changed(struct remote_peer *remote);

/* The same, but only once the event loop has served others. Needs a link that is ready. */
void remote_peer_continue_soon(struct remote_peer *remote);

/* Keeps the reason for the calls that will fail, and lengthens the pause before the next dial. */
void remote_peer_note_failure(struct remote_peer *remote, Isokex__PingReply__Stage stage,
                              Isokex__Error__Code code, const char *reason);

/* The link that was ready, and had been opened at that time, has closed. */
void remote_peer_link_down(struct remote_peer *remote, uint64_t opened_at);

#endif
