/* The file in the state folder that holds all of this host's identities. */
#ifndef ISOKEX_TRUST_IDENTITY_FILE_H
#define ISOKEX_TRUST_IDENTITY_FILE_H

#include "daemon/trust/identities.h"
#include "daemon/trust/state.h"

#define IDENTITIES_FILE "identities"

/* Leaves the host without an identity if there is no file. */
bool identity_file_load(struct host *host, struct error *error);

/* The file as it will be after the edit. */
bool identity_file_encode(struct state_file *file, const struct host *host,
                          const struct identity_edit *edit, struct error *error);

/* A file without a body, which `identity remove` leaves if the config names that suite. It tells
 * the next start that such a config is out of date, and not meant for another state folder. */
struct removed_suite_file {
    char name[SUITE_MAX_NAME_BYTES + sizeof ".removed"];
};

struct removed_suite_file removed_suite_file(struct suite suite);

#endif
