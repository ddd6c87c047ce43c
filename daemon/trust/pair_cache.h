/* The file of the pairings that took a group action, kept so that a restart needs none. */
#ifndef ISOKEX_TRUST_PAIR_CACHE_H
#define ISOKEX_TRUST_PAIR_CACHE_H

#include "daemon/trust/change.h"

#define PAIRS_FILE "pairs"

struct pair_cache *pair_cache_new(void);
bool pair_cache_load(struct host *host, struct error *error);

/* Notes that the file no longer matches the pairings in memory. */
void pair_cache_outdate(struct host *host);

/* Queues a change that writes the file, if it is out of date. A failure is only a warning, since it
 * costs no more than time at the next start. */
void pair_cache_save(struct host *host);

/* For a step: the same within this change, followed by `next` unless that is NULL. */
bool pair_cache_save_then(struct change *change, change_step *next);

/* Why the last write failed, or NULL if it did not. */
const struct error *pair_cache_failure(const struct host *host);

#endif
