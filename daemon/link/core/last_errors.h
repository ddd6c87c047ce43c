/* Why each peer's link last failed or ended, for `peer list`. It outlasts the peer's entry in the
 * mesh, so it has a limit of its own: the oldest error makes room for a new one. */
#ifndef ISOKEX_LINK_CORE_LAST_ERRORS_H
#define ISOKEX_LINK_CORE_LAST_ERRORS_H

#include "common/list.h"
#include "daemon/util/table.h"

#define MAX_LAST_ERRORS 4096

/* When it is all zeros, it is empty. */
struct last_errors {
    struct table by_peer;
    struct list by_age;
};

void last_errors_free(struct last_errors *all);

/* If memory runs out, the peer is left without an error. */
void last_errors_set(struct last_errors *all, const char *peer, const char *text);
void last_errors_forget(struct last_errors *all, const char *peer);

/* Valid UTF-8, and "" if there is none. */
const char *last_errors_get(const struct last_errors *all, const char *peer);

#endif
