/* Building the requests of isokex.proto. */
#ifndef ISOKEX_LIBCLIENT_REQUEST_H
#define ISOKEX_LIBCLIENT_REQUEST_H

#include "libclient/call.h"
#include "proto/message.h"

/* A new call with these options. If *options is NULL or unusable, it is pointed at the defaults, so
 * it is always safe to read afterwards. Unusable options give a call that has already failed. */
isokex_call *call_with_options(isokex *client, Isokex__Response__BodyCase expected,
                               const struct isokex_options **options);

/* The second half of isokex_respond(), for a call that was made before its message arrived. */
void submit_respond(isokex_call *call, const char *peer, const void *message, size_t size,
                    const struct isokex_options *options);

#endif
