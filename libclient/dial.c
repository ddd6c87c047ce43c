#include "libclient/dial.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SYSTEM_SOCKET "/run/isokex/isokex.sock"
#define PATH_SIZE (sizeof((struct sockaddr_un *)0)->sun_path)

static int dial(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    /* An empty path would name an abstract socket, which anyone can bind. */
    if (length == 0 || length >= sizeof address.sun_path) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return -1;
    }
    memcpy(address.sun_path, path, length + 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

/* Puts the error message for errno in `trouble`, and returns -1. Keeps errno. */
static int explain(char trouble[TROUBLE_SIZE], const char *path, const char *other_path)
{
    int error = errno;
    const char *absent = "; start isokexd. If it is running, see its log for where its socket is "
                         "or why it is gone. To use another socket, set ISOKEX_SOCKET";
    const char *cure = error == ENOENT || error == ECONNREFUSED ? absent
                       : error == ENAMETOOLONG ? "; a socket's path has at most 107 bytes"
                       : error == EACCES       ? "; check the socket's mode, and its folder's"
                                               : "";
    snprintf(trouble, TROUBLE_SIZE, "no daemon at %.160s%s%.160s (%s)%s", path,
             other_path ? " or " : "", other_path ? other_path : "", strerror(error), cure);
    errno = error;
    return -1;
}

static bool place_socket(char path[PATH_SIZE], const char *variable, const char *rest)
{
    const char *folder = secure_getenv(variable);
    return folder && folder[0] == '/' &&
           (size_t)snprintf(path, PATH_SIZE, "%s%s/isokex/isokex.sock", folder, rest) < PATH_SIZE;
}

/* Finds the paths at which a daemon that this user started may listen, and returns their number.
 * There can be two, because a daemon started by cron or su has no $XDG_RUNTIME_DIR, and puts its
 * socket in the state folder. */
static size_t find_user_sockets(char paths[2][PATH_SIZE])
{
    /* Root uses the system's daemon. Under sudo, the variables may still be another user's. */
    if (geteuid() == 0)
        return 0;
    size_t count = place_socket(paths[0], "XDG_RUNTIME_DIR", "");
    return count + (place_socket(paths[count], "XDG_STATE_HOME", "") ||
                    place_socket(paths[count], "HOME", "/.local/state"));
}

int dial_daemon(char trouble[TROUBLE_SIZE], const char *socket_path)
{
    const char *variable = secure_getenv("ISOKEX_SOCKET");
    if (!socket_path && variable && variable[0])
        socket_path = variable;

    char user_sockets[2][PATH_SIZE];
    size_t count = socket_path ? 0 : find_user_sockets(user_sockets);
    for (size_t i = 0; i < count; i++) {
        int fd = dial(user_sockets[i]);
        if (fd >= 0)
            return fd;
        /* If the socket exists but refuses us, the user's daemon is restarting. Do not fall back to
         * the system's daemon, which has another identity. */
        if (errno != ENOENT && errno != ENOTDIR && errno != EACCES)
            return explain(trouble, user_sockets[i], NULL);
    }
    const char *path = socket_path ? socket_path : SYSTEM_SOCKET;
    int fd = dial(path);
    return fd >= 0 ? fd : explain(trouble, path, count > 0 ? user_sockets[0] : NULL);
}
