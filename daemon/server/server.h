/* The local clients: accepting them, and giving each its turn. Loop thread only. */
#ifndef ISOKEX_SERVER_SERVER_H
#define ISOKEX_SERVER_SERVER_H

#include "daemon/daemon.h"
#include "daemon/server/socket_file.h"
#include "daemon/server/users.h"
#include "daemon/util/error.h"
#include "daemon/util/list.h"

struct server {
    struct daemon *daemon;
    struct list connections;
    size_t connection_count, max_connections;
    struct users users;

    struct listener *listener;
    int spare_descriptor;
    bool client_waits;    /* To be accepted. */
    size_t accepted;      /* Since the last check. */
    bool backlog_emptied; /* Likewise. */
    bool storm;
    uv_poll_t poll;
    uv_idle_t idle;
    uv_timer_t pause, check;
    unsigned open_handles;
};

/* Serves the listener, which stays the caller's, and keeps it at its path. Sets daemon->server. */
bool server_start(struct daemon *daemon, struct listener *listener, struct error *error);

/* Cancels every request, and closes every connection. The loop frees the rest. NULL is fine. */
void server_stop(struct server *server);

/* Has connection_serve called when the connection's turn comes. */
void server_schedule(struct server *server, struct connection *connection);

#endif
