/* Between a connection's frames and the handlers of daemon/server/request.h. */
#ifndef ISOKEX_SERVER_DISPATCH_H
#define ISOKEX_SERVER_DISPATCH_H

#include "daemon/server/request.h"

struct connection;

struct route {
    request_handler *handler;
    /* It never waits, so it is served even when the connection has no room for more in flight. */
    bool immediate;
};

/* NULL for a request that this version does not know. */
const struct route *route_of(const Isokex__Request *message);

/* Checks the envelope, and calls the handler. */
void request_begin(struct connection *connection, const Isokex__Request *message);

struct connection *request_connection(const struct request *request);

/* Ends every open request by its `cancel`. The client hears of it unless `error` is NULL. */
void requests_cancel(struct connection *connection, const struct error *error);

#endif
