/* Finding the daemon's socket, and connecting to it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "libclient/internal.h"

#define SYSTEM_SOCKET "/run/isokex/isokex.sock"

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

static bool nobody_listens(int error)
{
    return error == ENOENT || error == ECONNREFUSED;
}

static int explain(char trouble[ERROR_SIZE], const char *path, const char *other_path)
{
    int error = errno;
    const char *cure = nobody_listens(error) ? "; start isokexd, or set ISOKEX_SOCKET to its socket"
                       : error == ENAMETOOLONG ? "; a socket's path has at most 107 bytes"
                       : error == EACCES       ? "; check the socket's mode, and its folder's"
                                               : "";
    snprintf(trouble, ERROR_SIZE, "no daemon at %.160s%s%.160s (%s)%s", path,
             other_path ? " or " : "", other_path ? other_path : "", strerror(error), cure);
    errno = error;
    return -1;
}

/* Where isokexd listens when a user other than root starts it. */
static bool find_user_socket(char *path, size_t size)
{
    static const struct {
        const char *variable, *rest;
    } places[] = {{"XDG_RUNTIME_DIR", ""}, {"XDG_STATE_HOME", ""}, {"HOME", "/.local/state"}};
    /* Root's daemon is the system's, and sudo may have left it another user's variables. */
    if (geteuid() == 0)
        return false;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *folder = secure_getenv(places[i].variable);
        if (folder && folder[0] == '/')
            return (size_t)snprintf(path, size, "%s%s/isokex/isokex.sock", folder, places[i].rest) <
                   size;
    }
    return false;
}

int dial_daemon(char trouble[ERROR_SIZE], const char *socket_path)
{
    const char *variable = secure_getenv("ISOKEX_SOCKET");
    if (!socket_path && variable && variable[0])
        socket_path = variable;

    char user_socket[sizeof((struct sockaddr_un *)0)->sun_path];
    bool has_user_socket = !socket_path && find_user_socket(user_socket, sizeof user_socket);
    if (has_user_socket) {
        int fd = dial(user_socket);
        if (fd >= 0)
            return fd;
        /* A socket that is there but silent is a daemon that is restarting. The system's daemon
         * has another identity, so it is no substitute. */
        if (errno != ENOENT && errno != ENOTDIR && errno != EACCES)
            return explain(trouble, user_socket, NULL);
    }
    const char *path = socket_path ? socket_path : SYSTEM_SOCKET;
    int fd = dial(path);
    return fd >= 0 ? fd : explain(trouble, path, has_user_socket ? user_socket : NULL);
}
