/* One local client's bytes. Nothing is read while its replies have no room. Loop thread only. */
#ifndef ISOKEX_DAEMON_CONNECTION_H
#define ISOKEX_DAEMON_CONNECTION_H

#include "daemon/buffer.h"
#include "daemon/relay.h"
#include "daemon/server.h"

struct connection {
    struct server *server;
    struct list link, waiting; /* In the server's two lists. */
    struct credentials caller;

    int socket, watched_events;
    uv_poll_t poll;
    struct buffer input, output;
    bool input_ended; /* The client has sent its last byte, but may still want its answers. */
    bool doomed;      /* To be closed on its next turn. */

    struct list requests; /* Those that have not ended. */
    size_t request_count;
    uint64_t highest_id; /* So far. Ids that only rise need no search for a twin. */
    struct relays relays;
};

/* On success, the connection owns the socket and the credentials. */
bool connection_open(struct server *server, int socket, const struct credentials *caller,
                     struct error *error);

/* Tells a client that was never admitted why, and closes its socket. */
void connection_refuse(int socket, const struct error *error);

/* One turn: handles some of the requests that have arrived, and writes what it can. */
void connection_serve(struct connection *connection);

/* Queues a response for the next turn. False if it is too long for a frame. */
bool connection_send(struct connection *connection, const Isokex__Response *response);

/* The same for an error. Id 0 is the connection's own, and dooms it. */
void connection_send_error(struct connection *connection, uint64_t id, const struct error *error);

/* Tells the open requests that the daemon is stopping, and closes. */
void connection_dismiss(struct connection *connection);

#endif
