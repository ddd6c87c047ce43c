#include "daemon/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define LOCK_ATTEMPTS 200 /* Of 5 ms each. */

static bool make_folders(const char *path, struct error *error)
{
    struct sockaddr_un prefix;

    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        snprintf(prefix.sun_path, sizeof prefix.sun_path, "%.*s", (int)(end - path), path);
        if (access(prefix.sun_path, F_OK) != 0 && mkdir(prefix.sun_path, 0755) != 0 &&
            errno != EEXIST)
            return FAIL(error, 0,
                        "cannot create the socket's folder %s: %s; choose another --socket",
                        prefix.sun_path, strerror(errno));
    }
    return true;
}

/* Keeps two daemons that start together from each taking the other's socket for a stale one.
 * Anyone who can read the folder can hold this lock, so it is not waited for without end. */
static int lock_folder(struct sockaddr_un address)
{
    int folder = open(dirname(address.sun_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (int i = 0; folder >= 0 && i < LOCK_ATTEMPTS; i++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
    return folder;
}

static bool remove_stale(const struct sockaddr_un *address, struct error *error)
{
    const char *path = address->sun_path;
    struct stat file;

    if (lstat(path, &file) != 0)
        return true;
    if (!S_ISSOCK(file.st_mode))
        return FAIL(error, 0, "%s exists and is not a socket; move it, or choose another --socket",
                    path);

    int probe = socket(AF_UNIX, SOCKET_TYPE, 0), cause = 0;
    if (probe < 0 || connect(probe, (const struct sockaddr *)address, sizeof *address) != 0)
        cause = errno;
    if (probe >= 0)
        close(probe);
    if (cause == 0 || cause == EAGAIN)
        return FAIL(
            error, 0,
            "another daemon is already listening on %s; stop it, or choose another --socket", path);
    if (cause == ECONNREFUSED)
        cause = unlink(path) == 0 ? 0 : errno;
    if (cause != 0 && cause != ENOENT)
        return FAIL(error, 0, "cannot replace the socket %s: %s; choose another --socket", path,
                    strerror(cause));
    return true;
}

static bool bind_and_listen(struct listener *listener, const struct sockaddr_un *address,
                            struct error *error)
{
    listener->socket = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (listener->socket >= 0) {
        /* Mode 0666, since the policy decides. A chmod by path could be led astray. */
        mode_t before = umask(0111);

        listener->bound =
            bind(listener->socket, (const struct sockaddr *)address, sizeof *address) == 0;
        umask(before);
    }
    if (!listener->bound || lstat(listener->path, &listener->file) != 0 ||
        listen(listener->socket, SOMAXCONN) != 0)
        return FAIL(error, 0, "cannot listen on %s: %s; choose another --socket", listener->path,
                    strerror(errno));
    return true;
}

static void adopt(struct listener *listener, int inherited)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;

    listener->socket = inherited;
    (void)getsockname(inherited, (struct sockaddr *)&address, &size);
    if (address.sun_path[0] == '\0')
        address.sun_path[0] = '@';
    memcpy(listener->path, address.sun_path, sizeof address.sun_path);
}

bool listener_open(struct listener *listener, int inherited, const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);

    *listener = (struct listener){.socket = -1};
    if (inherited >= 0) {
        adopt(listener, inherited);
        return true;
    }
    if (length == 0 || length >= sizeof address.sun_path)
        return FAIL(error, 0,
                    "a socket's path has 1 to %zu bytes, and %s has %zu; choose another --socket",
                    sizeof address.sun_path - 1, path, length);
    memcpy(address.sun_path, path, length);
    memcpy(listener->path, path, length);

    /* Other users must be able to reach the socket, whatever umask we were given. */
    mode_t before = umask(022);
    bool ok = make_folders(path, error);
    umask(before);
    if (!ok)
        return false;

    int lock = lock_folder(address);
    ok = remove_stale(&address, error) && bind_and_listen(listener, &address, error);
    if (lock >= 0)
        close(lock);
    return ok;
}

void listener_close(struct listener *listener)
{
    struct stat file;

    /* While the socket still listens, nobody else takes the path for stale. */
    if (listener->bound && lstat(listener->path, &file) == 0 &&
        file.st_dev == listener->file.st_dev && file.st_ino == listener->file.st_ino)
        unlink(listener->path);
    if (listener->socket >= 0)
        close(listener->socket);
    *listener = (struct listener){.socket = -1};
}
