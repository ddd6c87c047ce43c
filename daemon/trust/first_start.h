/* The identities at start-up: the stored ones, checked against the config, or else a new one. */
#ifndef ISOKEX_TRUST_FIRST_START_H
#define ISOKEX_TRUST_FIRST_START_H

#include "daemon/trust/host.h"

/* A host that is only being checked gets no new identity. */
bool first_start_identities(struct host *host, struct error *error);

#endif
