/* The Unix socket's place in the file system. */
#ifndef ISOKEX_DAEMON_LISTENER_H
#define ISOKEX_DAEMON_LISTENER_H

#include <sys/stat.h>
#include <sys/un.h>

#include "daemon/util/error.h"

struct listener {
    int socket; /* Listening and non-blocking, or -1. */
    char path[sizeof((struct sockaddr_un *)0)->sun_path + 1];
    bool bound; /* By us, and not by a service manager. */
    struct stat file;
};

/* Takes `inherited` unless it is -1. Otherwise binds `path`, making its folders and replacing a
 * socket that nobody listens on. Call listener_close either way. */
bool listener_open(struct listener *listener, int inherited, const char *path, struct error *error);

/* Unlinks the path only if it is still the very file that we bound. */
void listener_close(struct listener *listener);

#endif
