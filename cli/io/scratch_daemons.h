/* Private daemons for demo and bench, in a temporary folder. A janitor process owns both the
 * daemons and the folder, and removes them when this process ends, even by SIGKILL. */
#ifndef ISOKEX_CLI_IO_SCRATCH_DAEMONS_H
#define ISOKEX_CLI_IO_SCRATCH_DAEMONS_H

#include "cli/io/context.h"

#define MAX_PRIVATE_DAEMONS 2
#define PRIVATE_PATH_SIZE 108

struct private_daemon {
    const char *name;
    char socket_path[PRIVATE_PATH_SIZE];
    isokex *client;
    int life_fd; /* Hangs up when the daemon exits. */
};

struct private_daemons {
    /* Set by the caller. */
    size_t count;
    const char *suite; /* NULL for the default. */
    bool linked;       /* They listen on loopback, and know each other's address. */

    char folder[PRIVATE_PATH_SIZE - 16];
    struct private_daemon daemons[MAX_PRIVATE_DAEMONS];
};

/* Returns once they serve, and two are each other's peers. Stop them whether or not it failed. */
int private_daemons_start(struct cli *cli, struct private_daemons *set);
void private_daemons_stop(struct private_daemons *set);

#endif
