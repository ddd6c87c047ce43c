/* SIGHUP. The config and then the roster are read on another thread, and take effect together in
 * one step on the loop. The config is read before the reload joins the queue of changes, since
 * looking up its users may be slow, and `peer remove` should not wait for that. */
#ifndef ISOKEX_TRUST_RELOAD_H
#define ISOKEX_TRUST_RELOAD_H

#include <stdint.h>

#include "daemon/util/error.h"

struct host;

struct reloads *reloads_new(void);

/* Starts to read the config and the roster again, and logs when that is complete. If either is bad,
 * nothing changes. */
void reload_start(struct host *host);

/* Good and bad ones. */
uint64_t reloads_count(const struct host *host);

/* Why the last reload failed, or NULL if it did not. */
const struct error *reload_failure(const struct host *host);

#endif
