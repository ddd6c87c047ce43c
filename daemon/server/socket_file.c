#include "daemon/server/socket_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "daemon/util/log.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define START_LOCK_RETRIES 200 /* Of 5 ms each. */

/* Anyone may reach the socket, since the policy decides. */
#define SOCKET_MODE 0666
#define FOLDER_MODE 0755

static struct sockaddr_un address_of(const struct listener *listener)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    memcpy(address.sun_path, listener->path, sizeof address.sun_path);
    return address;
}

static void note_folder_mode(struct listener *listener)
{
    struct sockaddr_un address = address_of(listener);
    struct stat folder;

    if (stat(dirname(address.sun_path), &folder) == 0)
        listener->folder_mode = folder.st_mode & ALLPERMS;
}

static bool make_folders(const struct listener *listener, struct error *error)
{
    const char *path = listener->path;
    struct sockaddr_un prefix;

    for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        snprintf(prefix.sun_path, sizeof prefix.sun_path, "%.*s", (int)(end - path), path);
        if (access(prefix.sun_path, F_OK) == 0)
            continue;

        mode_t before = umask(0);
        int status =
            mkdir(prefix.sun_path, strchr(end + 1, '/') ? FOLDER_MODE : listener->folder_mode);
        umask(before);
        if (status != 0 && errno != EEXIST)
            return FAIL(error, 0,
                        "cannot create the socket's folder %s: %s; choose another --socket",
                        prefix.sun_path, strerror(errno));
    }
    return true;
}

/* Keeps two daemons that start together from each taking the other's socket for a stale one.
 * Anyone who can read the folder can hold this lock, so it is not waited for without end. */
static int lock_folder(struct sockaddr_un address, int retries)
{
    int folder = open(dirname(address.sun_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    while (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           retries-- > 0)
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    return folder;
}

/* 0, or why a socket of that type cannot connect. */
static int probe(const struct sockaddr_un *address, int type)
{
    int client = socket(AF_UNIX, type | SOCKET_FLAGS, 0), cause = 0;

    if (client < 0 || connect(client, (const struct sockaddr *)address, sizeof *address) != 0)
        cause = errno;
    if (client >= 0)
        close(client);
    return cause;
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

    /* Linux tells a datagram socket that a live listener is of another type. Its owner sees no
     * client, so systemd starts no service for it. Only a refused stream proves a socket stale. */
    int cause = probe(address, SOCK_DGRAM);
    if (cause != 0 && cause != EPROTOTYPE)
        cause = probe(address, SOCK_STREAM);
    if (cause == 0 || cause == EPROTOTYPE || cause == EAGAIN)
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

/* Keeps the descriptor's number if there is one. On failure the listener is as it was. */
static bool bind_and_listen(struct listener *listener, const struct sockaddr_un *address,
                            struct error *error)
{
    int fresh = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    struct stat file;

    /* A chmod by path could be led astray. */
    mode_t before = umask(~listener->file.st_mode & ACCESSPERMS);
    bool ok = fresh >= 0 && bind(fresh, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(before);
    ok = ok && lstat(listener->path, &file) == 0 && listen(fresh, SOMAXCONN) == 0 &&
         (listener->socket < 0 || dup3(fresh, listener->socket, O_CLOEXEC) >= 0);
    if (ok)
        listener->file = file;
    else
        error_set(error, 0, "cannot listen on %s: %s; choose another --socket", listener->path,
                  strerror(errno));
    if (ok && listener->socket < 0)
        listener->socket = fresh;
    else if (fresh >= 0)
        close(fresh);
    return ok;
}

static bool take_path(struct listener *listener, int lock_retries, struct error *error)
{
    struct sockaddr_un address = address_of(listener);

    if (!make_folders(listener, error))
        return false;

    int lock = lock_folder(address, lock_retries);
    bool ok = remove_stale(&address, error) && bind_and_listen(listener, &address, error);
    if (lock >= 0)
        close(lock);
    return ok;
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
    /* In a sandbox, the path may lead nowhere from the start. */
    listener->has_file = lstat(listener->path, &listener->file) == 0;
}

bool listener_open(struct listener *listener, int inherited, const char *path, struct error *error)
{
    size_t length = strlen(path), most = sizeof listener->path - 2;

    *listener = (struct listener){.socket = -1, .inherited = inherited >= 0};
    if (listener->inherited) {
        adopt(listener, inherited);
        return true;
    }
    if (length == 0 || length > most)
        return FAIL(error, 0,
                    "a socket's path has 1 to %zu bytes, and %s has %zu; choose another --socket",
                    most, path, length);
    memcpy(listener->path, path, length);
    listener->file.st_mode = SOCKET_MODE;
    listener->folder_mode = FOLDER_MODE;
    listener->has_file = take_path(listener, START_LOCK_RETRIES, error);
    note_folder_mode(listener);
    return listener->has_file;
}

bool listener_is_in_place(struct listener *listener)
{
    struct stat file;

    if (!listener->has_file)
        return true;
    if (lstat(listener->path, &file) != 0 || file.st_dev != listener->file.st_dev ||
        file.st_ino != listener->file.st_ino)
        return false;
    listener->file = file;
    note_folder_mode(listener);
    listener->trouble.text[0] = '\0';
    return true;
}

bool listener_restore(struct listener *listener)
{
    struct error error;

    if (listener->inherited) {
        error_set(&error, 0,
                  "%s belongs to the service manager; run: systemctl restart isokex.socket",
                  listener->path);
    } else if (take_path(listener, 0, &error)) {
        log_warning("the socket %s was removed; restored it", listener->path);
        listener->trouble.text[0] = '\0';
        return true;
    }
    error_prefix(&error, "new clients cannot reach this daemon, whose socket was removed: ");
    if (strcmp(error.text, listener->trouble.text) != 0)
        log_error("%s", error.text);
    listener->trouble = error;
    return false;
}

void listener_close(struct listener *listener)
{
    /* While the socket still listens, nobody else takes the path for stale. */
    if (listener->has_file && !listener->inherited && listener_is_in_place(listener))
        unlink(listener->path);
    if (listener->socket >= 0)
        close(listener->socket);
    *listener = (struct listener){.socket = -1};
}
