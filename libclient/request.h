/* Building the requests of isokex.proto. */
#ifndef ISOKEX_LIBCLIENT_REQUEST_H
#define ISOKEX_LIBCLIENT_REQUEST_H

#include "libclient/call.h"
#include "proto/message.h"

/* A new call that has been submitted, and one that has already failed. */
isokex_call *call_start(isokex *client, Isokex__Response__BodyCase expected,
                        Isokex__Request *request);
isokex_call *call_refused(isokex *client, enum isokex_code code, const char *reason);

/* A new call with these options. *options is then pointed at a struct of this version's size, so
 * every field is safe to read: the call's copy, or the defaults if the options are unusable.
 * Unusable options give a call that has already failed. */
isokex_call *call_with_options(isokex *client, Isokex__Response__BodyCase expected,
                               const struct isokex_options **options);

/* The second half of isokex_respond(), for a call that was made before its message arrived. */
void submit_respond(isokex_call *call, const char *peer, const void *message, size_t size,
                    const struct isokex_options *options);

#endif
