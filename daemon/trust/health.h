/* What the host has to say to `health`, to `metrics` and in warnings. Anyone may ask, so no answer
 * walks the peers or writes to the disk, and only the owner is told names and paths. */
#ifndef ISOKEX_TRUST_HEALTH_H
#define ISOKEX_TRUST_HEALTH_H

#include <stdio.h>

#include "daemon/system/credentials.h"
#include "daemon/util/findings.h"

struct host;

struct health *health_new(void);

/* The cards or the identities have changed, so the next answer counts the cards again. */
void health_forget_counts(struct host *host);

/* How many lines of the roster now in force were ignored, wholly or in part. */
void health_note_ignored_lines(struct host *host, size_t count);

/* Warns of a config and cards that are valid, but are unlikely to be what was meant. */
void health_log_warnings(struct host *host);

/* Warns, once, if a secret could not be locked in memory. */
void health_tick(struct host *host);

void health_report(struct host *host, const struct credentials *asker, struct findings *findings);
void health_write_metrics(struct host *host, FILE *out);

#endif
