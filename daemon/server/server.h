/* The local clients: accepting them, and giving each its turn. Loop thread only. */
#ifndef ISOKEX_SERVER_SERVER_H
#define ISOKEX_SERVER_SERVER_H

#include "common/acceptor.h"
#include "daemon/server/route.h"
#include "daemon/server/socket_file.h"
#include "daemon/server/users.h"
#include "daemon/trust/host.h"
#include "daemon/util/metrics.h"

struct server {
    /* The caller fills in these five, and keeps what they point to until server_stop. */
    struct host *host;
    struct metrics *metrics;
    struct socket_file *socket_file;
    const struct routes *routes;
    struct api *api;

    struct list connections;
    size_t connection_count, max_connections;
    struct users users;

    struct acceptor acceptor;
    int spare_descriptor; /* Closed for a moment to refuse a client when no other is left. */
    bool client_waits;    /* To be accepted. */
    size_t accepted;      /* Since the last check for a storm. */
    bool backlog_emptied; /* Likewise. */
    bool storm;           /* Clients connect faster than they are accepted. */
    uv_idle_t idle;
    uv_timer_t check;
};

/* Serves the socket, and puts its file back if that is removed. */
bool server_start(struct server *server, struct error *error);

/* Cancels every request, and closes every connection. Harmless on a server that has not started.
 * Its memory must last until the loop has closed its handles. */
void server_stop(struct server *server);

/* Has connection_serve called when the connection's turn comes. */
void server_schedule(struct server *server, struct connection *connection);

#endif
