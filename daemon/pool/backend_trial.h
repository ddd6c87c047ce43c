/* Which back end the workers get. Most are taken wherever the CPU has their instructions. One whose
 * row says `on_trial` must also show, at each start, that it is right and faster on this CPU. */
#ifndef ISOKEX_POOL_BACKEND_TRIAL_H
#define ISOKEX_POOL_BACKEND_TRIAL_H

#include "crypto/base/backend.h"
#include "daemon/util/error.h"

/* The back end of that name, or for a NULL name the fastest. Returns NULL only for a name. */
const struct backend *backend_for_workers(const char *name, struct error *error);

/* Returns the candidate if it passes the self-test and beats the fallback in a brief timing, and
 * otherwise the fallback. Logs why. A `forced` candidate is not timed, and gives NULL if it fails
 * the self-test. The CPU must have both. */
const struct backend *backend_trial(const struct backend *candidate, const struct backend *fallback,
                                    bool forced, struct error *error);

#endif
