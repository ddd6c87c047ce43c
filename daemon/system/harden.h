/* Making the process a poor target: no core dumps, no tracing, and few privileges. */
#ifndef ISOKEX_SYSTEM_HARDEN_H
#define ISOKEX_SYSTEM_HARDEN_H

#include "daemon/util/error.h"

/* Call it before the first secret or thread. A debuggable process may dump core and be traced. */
bool harden_process(bool debuggable, struct error *error);

#endif
