/* One call from a local client. Loop thread only.
 *
 * None of these functions calls back into its caller: a connection that breaks is closed in a later
 * pass of the loop.
 */
#ifndef ISOKEX_SERVER_REQUEST_H
#define ISOKEX_SERVER_REQUEST_H

#include "daemon/system/credentials.h"
#include "daemon/util/error.h"
#include "proto/message.h"

/* Each open request's room in its connection's output, for a long answer or many events. */
#define OUTPUT_BYTES_PER_REQUEST 12288

struct connection;
struct request;

/* Valid until the request ends. */
const struct credentials *request_caller(const struct request *request);

/* What handlers keep from one request of a connection to the next. It starts as NULL. */
void **request_connection_state(const struct request *request);

/* Sets the response's id, sends it and ends the request. The caller wipes its own secrets. Returns
 * true, as a handler then must. */
bool request_reply(struct request *request, Isokex__Response *response);

/* request_reply with the response that says no more than `done`. */
bool request_done(struct request *request);

/* Ends the request with an error. */
void request_refuse(struct request *request, const struct error *error);

/* Whether its connection is within max-requests. Only the handler of an immediate route must ask,
 * in the rare case that it has to wait after all. */
bool request_may_wait(const struct request *request, struct error *error);

/* Keeps the request open after its handler returns. If the client leaves or the daemon stops,
 * cancel(owner) is called once, and must forget the request without ending it. */
void request_defer(struct request *request, void (*cancel)(void *owner), void *owner);

/* Sends one event of a stream, and leaves the request open. From then on the request does not
 * count against max-requests. A client that lets events pile up unread is disconnected. */
void request_emit(struct request *request, Isokex__Response *response);

/* Ends a stream with no further response. */
void request_end(struct request *request);

/* The owner of the open request with this id on the asker's connection, if it was deferred with
 * this `cancel`; else NULL. */
void *request_find_owner(const struct request *asker, uint64_t id, void (*cancel)(void *owner));

/* For connection.c: checks the message's id, and calls its handler. */
void request_begin(struct connection *connection, const Isokex__Request *message);

/* For connection.c: ends every open request by its `cancel`. The client hears of it unless `error`
 * is NULL. */
void requests_cancel(struct connection *connection, const struct error *error);

#endif
