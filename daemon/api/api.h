/* What the handlers of requests work with. Everything here belongs to the loop thread. */
#ifndef ISOKEX_API_API_H
#define ISOKEX_API_API_H

#include "daemon/server/route.h"
#include "daemon/trust/host.h"

struct api {
    struct metrics *metrics;
    struct host *host; /* With the config, the loop and the pool. */
    struct exchanges *exchanges;
    struct links *links;
    struct watches *watches;
    struct grant_watches *grant_watches;
    const struct server *server;
};

/* Every request of proto/isokex.proto, and its handler. */
extern const struct routes api_routes;

#endif
