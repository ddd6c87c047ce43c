/* The "private daemons" that demo and bench start in a temporary folder. A helper process, the
 * janitor, is their parent. It kills them and removes the folder when this process ends, even by
 * SIGKILL. */
#ifndef ISOKEX_CLI_IO_SCRATCH_DAEMONS_H
#define ISOKEX_CLI_IO_SCRATCH_DAEMONS_H

#include "cli/io/context.h"

#define MAX_SCRATCH_DAEMONS 2
#define SCRATCH_PATH_SIZE 108

struct scratch_daemon {
    const char *name;
    char socket_path[SCRATCH_PATH_SIZE];
    isokex *client;
    int life_fd; /* A pipe from the daemon's stdout, which hangs up when it exits. */
};

struct scratch_daemons {
    /* Set by the caller. */
    size_t count;
    const char *suite; /* NULL for the default. */
    bool linked;       /* They listen on loopback, and know each other's address. */
    bool is_far;       /* The first is bob, since alice is on another host. */

    char folder[SCRATCH_PATH_SIZE - 16];
    struct scratch_daemon daemons[MAX_SCRATCH_DAEMONS];
};

/* Returns once they answer requests. If there are two, each has the other as a peer. Stop them even
 * after a failure. */
bool scratch_daemons_start(struct cli *cli, struct scratch_daemons *set);
void scratch_daemons_stop(struct scratch_daemons *set);

#endif
