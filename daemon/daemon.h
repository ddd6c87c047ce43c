/* The parts of isokexd, lowest layer first. They start in this order and stop in reverse, and each
 * is handed those below it that it needs. Only main.c knows them all. */
#ifndef ISOKEX_DAEMON_DAEMON_H
#define ISOKEX_DAEMON_DAEMON_H

#include <uv.h>

#include "daemon/api/api.h"
#include "daemon/server/server.h"

#define HANDLED_SIGNALS 3

struct daemon {
    uv_loop_t loop;
    uv_signal_t signals[HANDLED_SIGNALS];
    size_t signal_count;
    uv_prepare_t before_waiting;
    uv_timer_t watchdog;
    struct config config;
    struct metrics metrics;
    const struct backend *backend;
    struct socket_file socket_file;
    struct pool *pool;
    struct api api; /* The host, the exchanges, the links and the watches. */
    struct server server;
};

#endif
