/* One local client's bytes. Nothing is read while its replies have no room. Loop thread only. */
#ifndef ISOKEX_SERVER_CONNECTION_H
#define ISOKEX_SERVER_CONNECTION_H

#include "daemon/server/buffer.h"
#include "daemon/server/server.h"

struct connection {
    struct server *server;
    struct list link; /* In server->connections. */
    struct credentials caller;

    struct user *user;
    struct list place; /* Among the user's connections that wait for a turn. */
    bool more_to_read; /* Its last read filled the buffer. */
    bool unfinished;   /* Its last turn left work undone. */

    int socket, watched_events;
    int noted_events; /* What libuv has reported since its last turn. */
    uv_poll_t poll;
    struct buffer input, output;
    bool input_ended; /* The client has sent its last byte, but may still want its answers. */
    bool doomed;      /* To be closed on its next turn. */

    struct list requests;  /* Those that have not ended. */
    struct table deferred; /* Those of them that outlived their handler, by id. */
    size_t request_count;
    size_t stream_count; /* Requests that were answered and go on, as a watch does. */
    size_t most_streams; /* The most streams since the output was last empty. */
    uint64_t highest_id; /* A higher id than any seen cannot be in flight, so it needs no lookup. */
    void *handlers_state;
};

/* On success, the connection owns the socket and the credentials. */
bool connection_open(struct server *server, int socket, const struct credentials *caller,
                     struct error *error);

/* Tells a client that was never admitted why, and closes its socket. */
void connection_refuse(int socket, const struct error *error);

/* One turn: reads, handles requests until uv_hrtime() is end_ns, and writes what it can. */
void connection_serve(struct connection *connection, uint64_t end_ns);

/* Queues a response for the next turn. False if it is too long for a frame. */
bool connection_send(struct connection *connection, const Isokex__Response *response);

/* The same for an error. An error with id 0 is about the whole connection, and closes it. */
void connection_send_error(struct connection *connection, uint64_t id, const struct error *error);

/* Tells the open requests that the daemon is stopping, and closes. */
void connection_dismiss(struct connection *connection);

#endif
