/* One call from a local client. Loop thread only.
 *
 * A handler must do exactly one of request_reply, request_fail and request_defer before it
 * returns. Its message is wiped then, so it copies what it needs later. None of these functions
 * calls back into its caller: a connection that breaks is closed on a later turn of the loop.
 */
#ifndef ISOKEX_SERVER_REQUEST_H
#define ISOKEX_SERVER_REQUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "daemon/system/credentials.h"
#include "daemon/util/error.h"
#include "proto/isokex.pb-c.h"

struct daemon;
struct request;

typedef void request_handler(struct daemon *daemon, struct request *request,
                             const Isokex__Request *message);

/* Valid until the request ends. */
const struct credentials *request_caller(const struct request *request);

/* Sets the response's id, sends it and ends the request. The caller wipes its own secrets. */
void request_reply(struct request *request, Isokex__Response *response);

/* request_reply with one body: REQUEST_REPLY(request, HEALTH, health, &message). */
#define REQUEST_REPLY(request, CASE, field, body)                                                  \
    request_reply(request, &(Isokex__Response){                                                    \
                               .base = PROTOBUF_C_MESSAGE_INIT(&isokex__response__descriptor),     \
                               .body_case = ISOKEX__RESPONSE__BODY_##CASE,                         \
                               .field = (body)})

/* The reply that says no more than `done`. */
void request_done(struct request *request);

/* Ends the request with a sentence that names the cause and the cure. */
void request_fail(struct request *request, Isokex__Error__Code code, const char *format, ...)
    PRINTF_LIKE(3);

void request_refuse(struct request *request, const struct error *error);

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

#endif
