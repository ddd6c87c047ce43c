/* The file in the state folder that holds all of this host's identities. */
#ifndef ISOKEX_TRUST_IDENTITY_FILE_H
#define ISOKEX_TRUST_IDENTITY_FILE_H

#include "daemon/trust/identities.h"
#include "daemon/trust/state.h"

#define IDENTITIES_FILE "identities"

/* Leaves the host without an identity if there is no file. */
bool identity_file_load(struct host *host, struct error *error);

/* The file as it will be with one identity added or one removed. The other is NULL. */
bool identity_file_encode(struct state_file *file, const struct host *host,
                          struct own_identity *added, const struct identity *removed,
                          struct error *error);

#endif
