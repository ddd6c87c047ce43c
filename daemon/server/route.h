/* How the server finds and calls the handler of a request. The layer above supplies the routes. */
#ifndef ISOKEX_SERVER_ROUTE_H
#define ISOKEX_SERVER_ROUTE_H

#include "daemon/server/request.h"

struct api; /* The handlers' own context. The server only passes it on. */

/* What a handler is given. The message is wiped when the handler returns, so a handler copies what
 * it needs later. */
struct incoming {
    struct api *api;
    struct request *request;
    const struct credentials *caller;
    const Isokex__Request *message;
    struct error *error;
};

/* A handler either ends or defers its request (request.h) and returns true, or sets the error and
 * returns false. The server then refuses the request with that error. */
typedef bool request_handler(const struct incoming *in);

struct route {
    request_handler *handler;
    /* It never waits, so it is served even when the connection has max-requests in flight. */
    bool immediate;
    /* If not NULL, only the owner may ask, and this is the action in the audit line of a denial. */
    const char *owner_action;
};

struct routes {
    const struct route *by_body; /* Indexed by the request's body_case. */
    size_t count;
    /* Frees what handlers left in request_connection_state, once that connection has closed. */
    void (*free_connection_state)(void *state);
};

#endif
