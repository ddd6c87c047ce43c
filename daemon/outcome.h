/* The results and faults of crypto/ in the terms of the socket API. */
#ifndef ISOKEX_DAEMON_OUTCOME_H
#define ISOKEX_DAEMON_OUTCOME_H

#include "crypto/ake/result.h"
#include "daemon/util/error.h"
#include "proto/isokex.pb-c.h"

/* Fills in the peer, the fingerprints, the suite, the flow and what was proven: all but the key,
 * the session and the id. The message then points into `result` and `suite`. */
void key_describe(Isokex__Key *key, struct suite_name *suite, const struct ake_result *result);

/* Both return false. */
bool error_from_fault(struct error *error, const struct fault *fault);
bool error_no_memory(struct error *error);

/* False, with the reason, for an insecure suite that is not allowed. `cure` names what would
 * allow it. */
bool suite_admit(struct suite suite, bool allow_insecure, const char *cure, struct error *error);

#define CURE_DAEMON_FLAG "start isokexd with --allow-insecure"

#endif
