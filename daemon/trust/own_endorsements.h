/* The endorsements of this host's identities, which the state folder keeps. Loop thread only.
 * A span lasts until host_generation next rises, which it does when one is stored. */
#ifndef ISOKEX_TRUST_OWN_ENDORSEMENTS_H
#define ISOKEX_TRUST_OWN_ENDORSEMENTS_H

#include "daemon/trust/change.h"
#include "daemon/trust/identities.h"
#include "daemon/util/findings.h"

#define ENDORSEMENTS_FILE "endorsements"

struct own_endorsements *own_endorsements_new(void);
void own_endorsements_free(struct own_endorsements *all);

/* Needs the identities to be loaded. */
bool own_endorsements_load(struct host *host, struct error *error);

/* Queues a change that checks the endorsement, and stores it in place of the one that its identity
 * had. The reply's result has that identity. It copies the bytes. */
bool own_endorsements_store(struct host *host, const struct change_client *client,
                            struct span bytes, struct error *error);

/* For a state folder that was restored from a backup, which may be older: queues a change that
 * writes the file from memory. Without any endorsement it does nothing. */
void own_endorsements_store_again(struct host *host);

/* Empty if the identity has none, or it has expired. */
struct span own_endorsement(const struct host *host, const struct identity *identity);

/* Unix seconds, which may be past. 0 if it has none. */
uint64_t own_endorsement_expiry(const struct host *host, const struct identity *identity);

/* The identity whose endorsement answers a GetEndorsement with these suites, or NULL. */
const struct identity *own_endorsements_choose(const struct host *host, const struct suite *suites,
                                               size_t count);

/* For `health`: tells of an endorsement that has expired, or soon will. */
void own_endorsements_report(const struct host *host, struct findings *findings);

#endif
