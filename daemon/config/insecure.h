/* The refusal of a suite that rests on broken cryptography, unless the user has allowed it. */
#ifndef ISOKEX_CONFIG_INSECURE_H
#define ISOKEX_CONFIG_INSECURE_H

#include "crypto/suite/suite.h"
#include "daemon/util/error.h"

#define CURE_DAEMON_FLAG "start isokexd with --allow-insecure"

/* False, with the reason, for an insecure suite that is not allowed. `cure` names what would
 * allow it. */
bool suite_admit(struct suite suite, bool allow_insecure, const char *cure, struct error *error);

#endif
