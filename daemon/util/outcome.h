/* The faults of crypto/ in the terms of the socket API. */
#ifndef ISOKEX_UTIL_OUTCOME_H
#define ISOKEX_UTIL_OUTCOME_H

#include "crypto/ake/result.h"
#include "daemon/util/error.h"
#include "proto/isokex.pb-c.h"

/* Both return false. */
bool error_from_fault(struct error *error, const struct fault *fault);
bool error_no_memory(struct error *error);

/* False, with the reason, for an insecure suite that is not allowed. `cure` names what would
 * allow it. */
bool suite_admit(struct suite suite, bool allow_insecure, const char *cure, struct error *error);

#define CURE_DAEMON_FLAG "start isokexd with --allow-insecure"

#endif
