/* The host's identities, as the API shows them. */
#ifndef ISOKEX_API_IDENTITIES_H
#define ISOKEX_API_IDENTITIES_H

#include "daemon/api/api.h"
#include "daemon/trust/identities.h"

/* The messages for `status` and `identity list`. They point into this and into the identities.
 * A new identity is left out until it can answer every peer. */
struct identity_messages {
    Isokex__Identity *pointers[MAX_IDENTITIES];
    size_t count;
    Isokex__Identity messages[MAX_IDENTITIES];
    struct suite_name suites[MAX_IDENTITIES];
};

void identities_describe(struct identity_messages *messages, const struct host *host);

#endif
