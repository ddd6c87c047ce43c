/* Changes to the identities. Each function with a client either returns false and an error, or
 * goes on as a change (change.h) whose result is the suite's newest identity that peers can use. */
#ifndef ISOKEX_TRUST_IDENTITY_CHANGES_H
#define ISOKEX_TRUST_IDENTITY_CHANGES_H

#include "daemon/trust/change.h"
#include "daemon/trust/identity_keygen.h"

/* `rotates` says whether the suite is to get a second identity or its first. */
bool identity_create(struct host *host, const struct change_client *client,
                     const struct identity_plan *plan, bool rotates, const char *address,
                     struct error *error);

/* Drops the older of the suite's two identities. */
bool identity_retire(struct host *host, const struct change_client *client, struct suite suite,
                     const char *address, struct error *error);

/* Puts the suite first, so that it is the one meant where a request names none. */
bool identity_make_default(struct host *host, const struct change_client *client,
                           struct suite suite, const char *address, struct error *error);

/* Drops the suite's identities, unless no usable suite would be left. The result is empty. */
bool identity_remove(struct host *host, const struct change_client *client, struct suite suite,
                     struct error *error);

/* False, with an error, unless the host has an identity in the suite. */
bool identities_require_suite(const struct host *host, struct suite suite, struct error *error);

/* The error for a suite whose only identity is not shown yet. Returns false. */
bool identity_refuse_unready(struct error *error);

/* Shows each new identity that now has a pairing with every peer, and answers the client who asked
 * for it. A peer uses a card as soon as it has it, so nobody may get one that does not work yet. */
void identities_show_ready(struct host *host);

#endif
