/* What the parts of isokexd share. Everything here belongs to the loop thread. */
#ifndef ISOKEX_DAEMON_DAEMON_H
#define ISOKEX_DAEMON_DAEMON_H

#include <uv.h>

#include "crypto/base/backend.h"
#include "daemon/util/metrics.h"

struct daemon {
    uv_loop_t *loop;
    const struct config *config; /* A reload changes it in place. */
    const struct backend *backend;
    struct metrics metrics;

    /* In the order in which they start. They stop in reverse; each is NULL before it starts. */
    struct pool *pool;
    struct host *host;
    struct exchanges *exchanges;
    struct links *links;
    struct server *server;
};

#endif
