#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/report.h"

bool blob_encode(struct blob *blob, struct isokex_bytes bytes, enum key_format format)
{
    *blob = (struct blob){.size = bytes.size, .capacity = 2 * bytes.size + 8};
    blob->bytes = calloc(1, blob->capacity);
    if (!blob->bytes)
        return false;
    char *text = (char *)blob->bytes;
    if (format == FORMAT_RAW) {
        if (bytes.size > 0)
            memcpy(blob->bytes, bytes.data, bytes.size);
        return true;
    }
    if (format == FORMAT_HEX)
        sodium_bin2hex(text, blob->capacity, bytes.data, bytes.size);
    else
        sodium_bin2base64(text, blob->capacity, bytes.data, bytes.size,
                          sodium_base64_VARIANT_ORIGINAL);
    blob->size = strlen(text);
    text[blob->size++] = '\n';
    return true;
}

static int write_all(int fd, const struct blob *blob)
{
    for (size_t done = 0; done < blob->size;) {
        ssize_t size = write(fd, blob->bytes + done, blob->size - done);
        if (size < 0 && errno != EINTR)
            return errno;
        done += size > 0 ? (size_t)size : 0;
    }
    return 0;
}

static int write_in_place(const char *path, const struct blob *blob)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return errno;
    int error = write_all(fd, blob);
    close(fd);
    return error;
}

/* Makes the rename durable. Not every file system can, and the file is whole either way. */
static void sync_folder_of(char *path)
{
    int fd = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    fsync(fd);
    close(fd);
}

static int replace(const char *path, const struct blob *blob)
{
    char temporary[PATH_MAX];
    if ((size_t)snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= sizeof temporary)
        return ENAMETOOLONG;
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = write_all(fd, blob);
    if (!error && (fchmod(fd, 0600) != 0 || fsync(fd) != 0 || rename(temporary, path) != 0))
        error = errno;
    close(fd);
    if (error)
        unlink(temporary);
    else
        sync_folder_of(temporary);
    return error;
}

static int write_blob(const char *path, const struct blob *blob)
{
    struct stat info;
    char target[PATH_MAX];
    if (strcmp(path, "-") == 0)
        return write_all(STDOUT_FILENO, blob);
    if (stat(path, &info) != 0)
        return errno == ENOENT ? replace(path, blob) : errno;
    if (!S_ISREG(info.st_mode))
        return write_in_place(path, blob);
    /* Keep a symbolic link, and replace what it names. */
    return realpath(path, target) ? replace(target, blob) : errno;
}

int write_file(const char *path, struct isokex_bytes bytes, enum key_format format)
{
    struct blob blob;
    int error = blob_encode(&blob, bytes, format) ? write_blob(path, &blob) : ENOMEM;
    blob_free(&blob);
    return error;
}

static int fail_to_write(struct cli *cli, const char *path, int error)
{
    return error ? fail(cli, "cannot write %s: %s", path, strerror(error)) : EXIT_DONE;
}

int save_file(struct cli *cli, const char *path, struct isokex_bytes bytes, enum key_format format)
{
    return fail_to_write(cli, path, write_file(path, bytes, format));
}

int check_writable(struct cli *cli, const char *path)
{
    struct stat info;
    char copy[PATH_MAX];
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return fail_to_write(cli, path, S_ISDIR(info.st_mode) ? EISDIR : 0);
    if (path[strlen(path) - 1] == '/')
        return fail_to_write(cli, path, EISDIR);
    if (!realpath(path, copy))
        snprintf(copy, sizeof copy, "%s", path);
    return fail_to_write(cli, path, access(dirname(copy), W_OK | X_OK) == 0 ? 0 : errno);
}
