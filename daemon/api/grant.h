/* The last check before any key leaves the daemon, whichever way it was agreed. */
#ifndef ISOKEX_API_GRANT_H
#define ISOKEX_API_GRANT_H

#include "crypto/ake/result.h"
#include "daemon/trust/policy.h"
#include "proto/isokex.pb-c.h"

/* Whether the key's peer is still trusted, and today's policy grants the key. Audits the policy's
 * answer. `access` gives the action, the caller and the service; the peer and whether the suite is
 * insecure come from `proof`.
 *
 * The peer counts by name, and our identity not at all, since a stored key outlives the rotation of
 * either. A handshake has looked up both fingerprints in the step that ended it. */
bool handover_allowed(struct host *host, struct access access, const struct ake_result *proof,
                      struct error *error);

/* handover_allowed, and then the message: all of it but the key, the session and the id. It points
 * into `suite` and `proof`. */
bool handover_key(Isokex__Key *key, struct suite_name *suite, struct host *host,
                  struct access access, const struct ake_result *proof, struct error *error);

#endif
