#include "cli/io/write_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <unistd.h>

#include "cli/io/blob.h"
#include "cli/io/output_path.h"
#include "cli/io/report.h"
#include "common/clock.h"
#include "common/file.h"

#define PAUSE_MS 10
#define TEMPORARY_PREFIX ".isokex-"

static const char *const is_mounted =
    "it is a mount point, as a bind-mounted file is, and so cannot be replaced in one step; mount "
    "its folder instead";

/* Why to stop waiting for a pipe, or NULL to go on. `watch` blocks the signals that end it, so they
 * show here as pending. */
static const char *why_give_up(uint64_t deadline_ns)
{
    sigset_t pending;
    if (sigpending(&pending) == 0 &&
        (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT) ||
         sigismember(&pending, SIGHUP)))
        return "a signal ended the wait for a reader of the pipe";
    return clock_now_ns() < deadline_ns
               ? NULL
               : "timed out: nothing reads from the pipe; start its reader first";
}

/* Writes to a pipe or device, which may be full, without blocking beyond the deadline. */
static const char *write_before(int fd, const struct blob *blob, uint64_t deadline_ns)
{
    const char *cause = NULL;
    for (size_t done = 0; done < blob->size && !cause;) {
        /* stdout may be in blocking mode, but a ready pipe takes PIPE_BUF bytes without blocking. A
         * read-only descriptor never becomes ready, so write() is left to report it. */
        size_t size = blob->size - done < PIPE_BUF ? blob->size - done : PIPE_BUF;
        bool ready = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ||
                     poll(&(struct pollfd){fd, POLLOUT, 0}, 1, PAUSE_MS) == 1;
        ssize_t written = ready ? write(fd, blob->bytes + done, size) : 0;
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return strerror(errno);
        if (written > 0)
            done += (size_t)written;
        else
            cause = why_give_up(deadline_ns);
    }
    return cause;
}

static const char *write_into(const struct output_path *target, const struct blob *blob,
                              uint64_t deadline_ns)
{
    const char *cause = NULL;
    int fd;
    /* Opening a pipe without a reader gives ENXIO. No event says when one arrives, so retry. */
    while ((fd = output_path_open(target)) < 0 && errno == ENXIO &&
           S_ISFIFO(target->info.st_mode)) {
        if ((cause = why_give_up(deadline_ns)))
            return cause;
        poll(NULL, 0, PAUSE_MS);
    }
    if (fd < 0)
        return errno == ESTALE || errno == ELOOP
                   ? "it was replaced while it was being opened; use a folder of your own"
                   : strerror(errno);
    if (S_ISREG(target->info.st_mode) && (fchmod(fd, 0600) != 0 || ftruncate(fd, 0) != 0))
        cause = strerror(errno);
    if (!cause)
        cause = write_before(fd, blob, deadline_ns);
    close(fd);
    return cause;
}

static const char *replace(const struct output_path *target, const struct blob *blob)
{
    uint8_t random[12];
    char temporary[sizeof TEMPORARY_PREFIX + 2 * sizeof random] = TEMPORARY_PREFIX;
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(temporary + strlen(temporary), 2 * sizeof random + 1, random, sizeof random);
    int cause = file_replace(target->folder, target->name, temporary, blob->bytes, blob->size);
    if (cause)
        return cause == EBUSY ? is_mounted : strerror(cause);
    /* Not every file system can sync a folder, and the file is whole either way. */
    folder_sync(target->folder, ".");
    return NULL;
}

/* Predicts why replace() would fail, as far as that is possible without trying. */
static const char *why_not_replaceable(const struct output_path *target)
{
    struct stat folder;
    struct statx file;
    if (target->entry >= 0 && statx(target->entry, "", AT_EMPTY_PATH, 0, &file) == 0 &&
        (file.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return is_mounted;
    if (faccessat(target->folder, ".", W_OK | X_OK, 0) != 0 || fstat(target->folder, &folder) != 0)
        return strerror(errno);
    uid_t us = geteuid();
    if (target->entry >= 0 && (folder.st_mode & S_ISVTX) && us != 0 && us != folder.st_uid &&
        us != target->info.st_uid)
        return "another user has a file of that name, which only they may replace; choose another "
               "name, or use a folder of your own";
    return NULL;
}

static const char *write_blob(const char *path, const struct blob *blob, uint64_t deadline_ns)
{
    if (strcmp(path, "-") == 0)
        return write_before(STDOUT_FILENO, blob, deadline_ns);
    struct output_path target;
    const char *cause = output_path_find(&target, path);
    if (!cause)
        cause = output_path_is_replaced(&target) ? replace(&target, blob)
                                                 : write_into(&target, blob, deadline_ns);
    output_path_close(&target);
    return cause;
}

const char *put_file(const char *path, struct isokex_bytes bytes, enum key_format format,
                     uint64_t timeout_ms)
{
    uint64_t deadline_ns = timeout_ms ? clock_now_ns() + timeout_ms * 1000000 : UINT64_MAX;
    struct blob blob;
    const char *cause =
        blob_encode(&blob, bytes, format) ? write_blob(path, &blob, deadline_ns) : strerror(ENOMEM);
    blob_free(&blob);
    return cause;
}

static const char *erase(const struct output_path *target)
{
    const struct blob nothing = {0};
    if (!S_ISREG(target->info.st_mode))
        return NULL;
    if (target->is_descriptor)
        return write_into(target, &nothing, UINT64_MAX);
    if (target->is_linked)
        return replace(target, &nothing);
    return unlinkat(target->folder, target->name, 0) == 0 ? NULL : strerror(errno);
}

const char *remove_file(const char *path)
{
    if (strcmp(path, "-") == 0)
        return NULL;
    struct output_path target;
    const char *cause = output_path_find(&target, path);
    cause = target.is_absent ? NULL : cause ? cause : erase(&target);
    output_path_close(&target);
    return cause;
}

/* Whether the path is "-", or one such as /dev/stdout. */
static bool names_stdout(const char *path)
{
    if (strcmp(path, "-") == 0)
        return true;
    struct output_path target;
    bool same = !output_path_find(&target, path) && output_path_is_stdout(&target);
    output_path_close(&target);
    /* Two matches do not count: /dev/null, and a plain file under its own name, which is replaced
     * like any other even if stdout is redirected to it. */
    return same && (!S_ISCHR(target.info.st_mode) || isatty(STDOUT_FILENO)) &&
           (!S_ISREG(target.info.st_mode) || target.is_descriptor || target.is_linked);
}

bool save_file(struct cli *cli, const char *path, struct isokex_bytes bytes, enum key_format format)
{
    const char *cause = put_file(path, bytes, format, cli->args.number[OPT_TIMEOUT]);
    return !cause || fail(cli, "cannot write %s: %s", path, cause);
}

bool prepare_output(struct cli *cli, enum option option)
{
    const char *path = cli->args.text[option];
    if (!path)
        return true;
    if (names_stdout(path)) {
        cli->args.text[option] = "-";
        cli->stream = stderr;
        return true;
    }
    struct output_path target;
    const char *cause = output_path_find(&target, path);
    if (!cause && output_path_is_replaced(&target))
        cause = why_not_replaceable(&target);
    output_path_close(&target);
    return !cause || fail(cli, "cannot write %s: %s", path, cause);
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b)
        return false;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
               first.st_ino == second.st_ino;
    return strcmp(a, b) == 0 && strcmp(a, "-") != 0;
}

bool check_distinct_files(struct cli *cli)
{
    static const enum option files[] = {OPT_KEY, OPT_PUBLIC, OPT_CIPHERTEXT, OPT_ENVELOPE, OPT_OUT};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        for (size_t j = 0; j < i; j++)
            if (same_file(cli->args.text[files[i]], cli->args.text[files[j]]))
                return fail_usage(cli, "--%s and --%s name the same file", option_name(files[j]),
                                  option_name(files[i]));
    return true;
}
