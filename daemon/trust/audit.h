/* The audit lines of the log: who was granted or denied what, and who changed which card.
 * A line is written at once. Its repeats are counted until the next audit_flush, and then written
 * as one line with their count, so that handing out a key costs no system call. */
#ifndef ISOKEX_TRUST_AUDIT_H
#define ISOKEX_TRUST_AUDIT_H

#include "daemon/trust/policy.h"

struct audit *audit_new(void);

/* Flushes first. NULL is fine. */
void audit_free(struct audit *audit);

/* `cause` is one word for a denial, and NULL for a grant. */
void audit_access(struct host *host, const struct access *access, const char *cause);

/* `uid` is NULL for a change that the roster made. Any thread may call this one. */
void audit_change(const uid_t *uid, const char *action, const struct card *card);

/* Logs the repeats that were only counted. */
void audit_flush(struct audit *audit);

#endif
