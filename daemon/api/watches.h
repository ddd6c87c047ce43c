/* Rotating keys: each watch is a stream of events to one client. */
#ifndef ISOKEX_API_WATCHES_H
#define ISOKEX_API_WATCHES_H

#include "daemon/api/api.h"
#include "daemon/util/findings.h"

/* Needs the links to have started. NULL if memory is short. */
struct watches *watches_start(struct host *host, struct links *links);

/* Needs the clients to have gone. NULL is fine. */
void watches_stop(struct watches *watches);

/* A sentence has names only if the asker may use that service. */
void watches_report_health(const struct watches *watches, const struct credentials *asker,
                           struct findings *findings);

#endif
