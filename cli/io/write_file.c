#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <unistd.h>

#include "cli/io/files.h"
#include "cli/io/output_path.h"
#include "cli/io/report.h"
#include "common/file.h"

#define PAUSE_MS 10
#define TEMPORARY_PREFIX ".isokex-"

static const char *const is_mounted =
    "it is a mount point, as a bind-mounted file is, and so cannot be replaced in one step; mount "
    "its folder instead";

bool blob_encode(struct blob *blob, struct isokex_bytes bytes, enum key_format format)
{
    const int variant = sodium_base64_VARIANT_ORIGINAL;
    /* Computed, since strlen would look at the digits. A newline takes the place of their NUL. */
    size_t size = format == FORMAT_RAW   ? bytes.size
                  : format == FORMAT_HEX ? 2 * bytes.size + 1
                                         : sodium_base64_encoded_len(bytes.size, variant);
    if (!blob_allocate(blob, size))
        return false;
    if (format == FORMAT_HEX)
        sodium_bin2hex((char *)blob->bytes, size, bytes.data, bytes.size);
    else if (format == FORMAT_BASE64)
        sodium_bin2base64((char *)blob->bytes, size, bytes.data, bytes.size, variant);
    else if (size > 0)
        memcpy(blob->bytes, bytes.data, size);
    if (format != FORMAT_RAW)
        blob->bytes[size - 1] = '\n';
    return true;
}

/* Returns NULL while waiting for a pipe may go on. watch blocks the signals that stop it. */
static const char *why_give_up(uint64_t deadline_ns)
{
    sigset_t pending;
    if (sigpending(&pending) == 0 &&
        (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT) ||
         sigismember(&pending, SIGHUP)))
        return "stopped while nothing read from the pipe";
    return clock_ns() < deadline_ns
               ? NULL
               : "timed out: nothing reads from the pipe; start its reader first";
}

static const char *write_all(int fd, const struct blob *blob, uint64_t deadline_ns)
{
    const char *cause = NULL;
    for (size_t done = 0; done < blob->size && !cause;) {
        /* stdout may block, but a pipe that is ready takes this much at once. */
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

static const char *write_into(const struct target *target, const struct blob *blob,
                              uint64_t deadline_ns)
{
    const char *cause = NULL;
    int fd;
    /* A pipe without a reader gives ENXIO, and no event says when one has come. */
    while ((fd = target_open(target)) < 0 && errno == ENXIO && S_ISFIFO(target->info.st_mode)) {
        if ((cause = why_give_up(deadline_ns)))
            return cause;
        poll(NULL, 0, PAUSE_MS);
    }
    if (fd < 0)
        return errno == ESTALE || errno == ELOOP
                   ? "something else took its name meanwhile; use a folder of your own"
                   : strerror(errno);
    if (S_ISREG(target->info.st_mode) && (fchmod(fd, 0600) != 0 || ftruncate(fd, 0) != 0))
        cause = strerror(errno);
    if (!cause)
        cause = write_all(fd, blob, deadline_ns);
    close(fd);
    return cause;
}

static const char *replace(const struct target *target, const struct blob *blob)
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

/* What can be seen, before there is a key, of why replace() would fail. */
static const char *why_not_replaceable(const struct target *target)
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
        return write_all(STDOUT_FILENO, blob, deadline_ns);
    struct target target;
    const char *cause = target_find(&target, path);
    if (!cause)
        cause = target_is_replaced(&target) ? replace(&target, blob)
                                            : write_into(&target, blob, deadline_ns);
    target_close(&target);
    return cause;
}

const char *put_file(const char *path, struct isokex_bytes bytes, enum key_format format,
                     uint64_t timeout_ms)
{
    uint64_t deadline_ns = timeout_ms ? clock_ns() + timeout_ms * 1000000 : UINT64_MAX;
    struct blob blob;
    const char *cause =
        blob_encode(&blob, bytes, format) ? write_blob(path, &blob, deadline_ns) : strerror(ENOMEM);
    blob_free(&blob);
    return cause;
}

static const char *erase(const struct target *target)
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
    struct target target;
    const char *cause = target_find(&target, path);
    cause = target.is_absent ? NULL : cause ? cause : erase(&target);
    target_close(&target);
    return cause;
}

bool names_stdout(const char *path)
{
    if (strcmp(path, "-") == 0)
        return true;
    struct target target;
    bool same = !target_find(&target, path) && target_is_stdout(&target);
    target_close(&target);
    /* Not /dev/null, and not a file by its own name, which is replaced as any other is. */
    return same && (!S_ISCHR(target.info.st_mode) || isatty(STDOUT_FILENO)) &&
           (!S_ISREG(target.info.st_mode) || target.is_descriptor || target.is_linked);
}

static int fail_to_write(struct cli *cli, const char *path, const char *cause)
{
    return cause ? fail(cli, "cannot write %s: %s", path, cause) : EXIT_DONE;
}

int save_file(struct cli *cli, const char *path, struct isokex_bytes bytes, enum key_format format)
{
    return fail_to_write(cli, path, put_file(path, bytes, format, cli->args.number[OPT_TIMEOUT]));
}

int check_writable(struct cli *cli, const char *path)
{
    struct target target;
    const char *cause = target_find(&target, path);
    if (!cause && target_is_replaced(&target))
        cause = why_not_replaceable(&target);
    target_close(&target);
    return fail_to_write(cli, path, cause);
}
