/* Tells clients when their right to share keys with a peer ends, or that peer's cards change. */
#ifndef ISOKEX_API_GRANT_WATCHES_H
#define ISOKEX_API_GRANT_WATCHES_H

#include "daemon/api/api.h"

/* NULL if memory is short. */
struct grant_watches *grant_watches_start(struct host *host);

/* Needs the clients to have gone. NULL is fine. */
void grant_watches_stop(struct grant_watches *all);

/* Ends the stream with this id on the asker's connection. False if it is no such watch. */
bool grant_watch_end(const struct request *asker, uint64_t id);

#endif
