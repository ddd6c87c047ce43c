/* The local clients: accepting them, and giving each its turn. Loop thread only. */
#ifndef ISOKEX_DAEMON_SERVER_H
#define ISOKEX_DAEMON_SERVER_H

#include "daemon/daemon.h"
#include "daemon/util/error.h"
#include "daemon/util/list.h"

struct server {
    struct daemon *daemon;
    struct list connections;
    size_t connection_count, max_connections;
    struct list waiting; /* Connections with work for the next turn of the loop. */

    int socket, spare_descriptor;
    uv_poll_t poll;
    uv_idle_t idle;
    uv_timer_t pause;
    unsigned open_handles;
};

/* Serves a listening socket, which stays the caller's. Sets daemon->server. */
bool server_start(struct daemon *daemon, int socket, struct error *error);

/* Cancels every request, and closes every connection. The loop frees the rest. NULL is fine. */
void server_stop(struct server *server);

/* Has connection_serve called for this connection's link on the next turn of the loop. */
void server_schedule(struct server *server, struct list *link);

#endif
