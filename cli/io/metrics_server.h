/* Serves /metrics over HTTP, on a thread of its own. */
#ifndef ISOKEX_CLI_IO_METRICS_SERVER_H
#define ISOKEX_CLI_IO_METRICS_SERVER_H

#include "cli/io/context.h"

#define METRICS_MAX_CONNECTIONS 128u

struct metrics_server {
    /* The caller fills in these three. `collect` runs on the server's thread. It returns text from
     * malloc, or NULL, which makes the answer an error with `excuse` as its text. */
    char *(*collect)(void *source);
    void *source;
    const char *excuse;

    int listener;
    struct MHD_Daemon *http;
};

bool metrics_server_start(struct cli *cli, struct metrics_server *server, const char *address);

/* Harmless on one that has not started. */
void metrics_server_stop(struct metrics_server *server);

#endif
