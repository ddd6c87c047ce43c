/* A request as the client of a change to the identities or the peers. */
#ifndef ISOKEX_API_CHANGES_H
#define ISOKEX_API_CHANGES_H

#include "daemon/api/api.h"
#include "daemon/trust/change.h"

/* The request is deferred once the change exists. `reply` gets it as its first argument, and the
 * struct api as the result's context. */
struct change_client change_client_of(const struct incoming *in,
                                      void (*reply)(void *request,
                                                    const struct change_result *result));

/* The `reply` of a change that has no more to say than `done`. */
void change_reply_done(void *request, const struct change_result *result);

#endif
