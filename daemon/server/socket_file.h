/* The Unix socket's place in the file system. */
#ifndef ISOKEX_SERVER_SOCKET_FILE_H
#define ISOKEX_SERVER_SOCKET_FILE_H

#include <sys/stat.h>
#include <sys/un.h>

#include "daemon/util/error.h"

struct socket_file {
    int socket; /* Listening and non-blocking, or -1. */
    char path[sizeof((struct sockaddr_un *)0)->sun_path + 1];
    bool inherited; /* From a service manager, which then owns the path. */
    bool has_file;

    /* The modes as last seen. A restored socket gets them, so an operator's chmod is not undone. */
    struct stat status;
    mode_t folder_mode;

    struct error trouble; /* Why the path does not lead here. Its text is empty while it does. */
};

/* Takes `inherited` unless it is -1. Otherwise binds `path`, making its folders and replacing a
 * socket that nobody listens on. Call socket_file_close either way. */
bool socket_file_open(struct socket_file *self, int inherited, const char *path,
                      struct error *error);

/* False if the socket's file has been removed or replaced. */
bool socket_file_is_in_place(struct socket_file *self);

/* Binds the path again, unless it is a service manager's or something else lives there. The
 * descriptor keeps its number, but is a new socket. Logs the outcome, and never waits. */
bool socket_file_restore(struct socket_file *self);

/* Unlinks the path only if it is still the very file that we bound. */
void socket_file_close(struct socket_file *self);

#endif
