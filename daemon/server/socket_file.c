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

#include "common/file.h"
#include "daemon/util/log.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define START_LOCK_RETRIES 200 /* Of 5 ms each. */

/* Anyone may reach the socket, since the policy decides. */
#define SOCKET_MODE 0666
#define FOLDER_MODE 0755

static struct sockaddr_un address_of(const struct socket_file *self)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    memcpy(address.sun_path, self->path, sizeof address.sun_path);
    return address;
}

static void note_folder_mode(struct socket_file *self)
{
    struct sockaddr_un address = address_of(self);
    struct stat folder;

    if (stat(dirname(address.sun_path), &folder) == 0)
        self->folder_mode = folder.st_mode & ALLPERMS;
}

/* Keeps two daemons that start together from each taking the other's socket for a stale one.
 * Anyone who can read the folder can hold this lock, so it is not waited for without end. */
static int lock_folder(const char *path, int retries)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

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

    /* A datagram probe comes first. A live listener refuses it with EPROTOTYPE and never sees a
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

/* Keeps the descriptor's number if there is one. On failure nothing has changed. */
static bool bind_and_listen(struct socket_file *self, const struct sockaddr_un *address,
                            struct error *error)
{
    int fresh = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    struct stat file;

    /* The umask sets the mode, since the path could be swapped for a link before a chmod. */
    mode_t before = umask(~self->status.st_mode & ACCESSPERMS);
    bool ok = fresh >= 0 && bind(fresh, (const struct sockaddr *)address, sizeof *address) == 0;
    umask(before);
    ok = ok && lstat(self->path, &file) == 0 && listen(fresh, SOMAXCONN) == 0 &&
         (self->socket < 0 || dup3(fresh, self->socket, O_CLOEXEC) >= 0);
    if (ok)
        self->status = file;
    else
        error_set(error, 0, "cannot listen on %s: %s; choose another --socket", self->path,
                  strerror(errno));
    if (ok && self->socket < 0)
        self->socket = fresh;
    else if (fresh >= 0)
        close(fresh);
    return ok;
}

static bool take_path(struct socket_file *self, int lock_retries, struct error *error)
{
    struct sockaddr_un address = address_of(self), copy = address;
    const char *folder = dirname(copy.sun_path);

    if (!folder_create(folder, self->folder_mode, FOLDER_MODE))
        return FAIL(error, 0, "cannot create the socket's folder %s: %s; choose another --socket",
                    folder, strerror(errno));

    int lock = lock_folder(folder, lock_retries);
    bool ok = remove_stale(&address, error) && bind_and_listen(self, &address, error);
    if (lock >= 0)
        close(lock);
    return ok;
}

static void adopt(struct socket_file *self, int inherited)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;

    self->socket = inherited;
    (void)getsockname(inherited, (struct sockaddr *)&address, &size);
    if (address.sun_path[0] == '\0')
        address.sun_path[0] = '@';
    memcpy(self->path, address.sun_path, sizeof address.sun_path);
    /* In a sandbox the path may never have been visible to us, and then it is not watched. */
    self->has_file = lstat(self->path, &self->status) == 0;
}

bool socket_file_open(struct socket_file *self, int inherited, const char *path,
                      struct error *error)
{
    size_t length = strlen(path), most = sizeof self->path - 2;

    *self = (struct socket_file){.socket = -1, .inherited = inherited >= 0};
    if (self->inherited) {
        adopt(self, inherited);
        return true;
    }
    if (length == 0 || length > most)
        return FAIL(error, 0,
                    "a socket's path has 1 to %zu bytes, and %s has %zu; choose another --socket",
                    most, path, length);
    memcpy(self->path, path, length);
    self->status.st_mode = SOCKET_MODE;
    self->folder_mode = FOLDER_MODE;
    self->has_file = take_path(self, START_LOCK_RETRIES, error);
    note_folder_mode(self);
    return self->has_file;
}

bool socket_file_is_in_place(struct socket_file *self)
{
    struct stat file;

    if (!self->has_file)
        return true;
    if (lstat(self->path, &file) != 0 || file.st_dev != self->status.st_dev ||
        file.st_ino != self->status.st_ino)
        return false;
    self->status = file;
    note_folder_mode(self);
    self->trouble.text[0] = '\0';
    return true;
}

bool socket_file_restore(struct socket_file *self)
{
    struct error error;

    if (self->inherited) {
        error_set(&error, 0,
                  "%s belongs to the service manager; run: systemctl restart isokex.socket",
                  self->path);
    } else if (take_path(self, 0, &error)) {
        log_warning("the socket %s was removed; restored it", self->path);
        self->trouble.text[0] = '\0';
        return true;
    }
    error_prefix(&error, "new clients cannot reach this daemon, whose socket was removed: ");
    if (strcmp(error.text, self->trouble.text) != 0)
        log_error("%s", error.text);
    self->trouble = error;
    return false;
}

void socket_file_close(struct socket_file *self)
{
    /* Unlinked before it is closed, so that no other daemon finds it stale and binds in between. */
    if (self->has_file && !self->inherited && socket_file_is_in_place(self))
        unlink(self->path);
    if (self->socket >= 0)
        close(self->socket);
    *self = (struct socket_file){.socket = -1};
}
