#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

ptrdiff_t file_read(int fd, void *bytes, size_t size)
{
    size_t done = 0;

    for (ssize_t got; done < size && (got = read(fd, (char *)bytes + done, size - done)) != 0;) {
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return -1;
    }
    return (ptrdiff_t)done;
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, bytes + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

int file_create(int folder, const char *name, const void *bytes, size_t size)
{
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return errno;
    /* The umask may have taken bits from the mode. */
    int cause = fchmod(fd, 0600) == 0 && write_all(fd, bytes, size) && fsync(fd) == 0 ? 0 : errno;
    return close(fd) != 0 && !cause ? errno : cause;
}

int file_replace(int folder, const char *name, const char *temporary, const void *bytes,
                 size_t size)
{
    int cause = file_create(folder, temporary, bytes, size);

    if (!cause && renameat(folder, temporary, folder, name) != 0)
        cause = errno;
    if (cause)
        unlinkat(folder, temporary, 0);
    return cause;
}

bool folder_sync(int folder, const char *path)
{
    int fd = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = fd >= 0 && fsync(fd) == 0;

    if (fd >= 0)
        close(fd);
    return ok;
}

bool folder_create(const char *path, mode_t mode, mode_t parent_mode)
{
    char partial[PATH_MAX];

    for (size_t end = 1; end <= strlen(path) && end < sizeof partial; end++) {
        if (path[end] != '/' && path[end])
            continue;
        snprintf(partial, sizeof partial, "%.*s", (int)end, path);
        mode_t before = umask(0);
        bool ok = access(partial, F_OK) == 0 ||
                  mkdir(partial, path[end] ? parent_mode : mode) == 0 || errno == EEXIST;
        umask(before);
        if (!ok || !path[end])
            return ok;
    }
    errno = *path ? ENAMETOOLONG : ENOENT;
    return false;
}

uint64_t descriptors_raise_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 0;
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) != 0)
        return limit.rlim_cur;
    return limit.rlim_max;
}
