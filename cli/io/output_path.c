#include "cli/io/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_LINKS 40 /* As in the kernel. */
#define NULL_DEVICE makedev(1, 3)

struct path_walk {
    char path[PATH_MAX];
    const char *rest; /* The part of the path after the current name. */
    int links;
};

static bool is_trusted(uid_t owner)
{
    return owner == 0 || owner == geteuid();
}

/* Whether the caller or root put the entry there. Another user can make a hard link to our file,
 * and it keeps our uid. So an entry with several names counts only in a folder that others cannot
 * write to. */
static bool was_put_by_us(const struct output_path *target)
{
    struct stat folder;
    return is_trusted(target->info.st_uid) &&
           (target->info.st_nlink <= 1 ||
            (fstat(target->folder, &folder) == 0 && is_trusted(folder.st_uid) &&
             !(folder.st_mode & (S_IWGRP | S_IWOTH))));
}

static bool is_open_as(const struct output_path *target, int fd)
{
    struct stat opened;
    return target->entry >= 0 && fstat(fd, &opened) == 0 && opened.st_dev == target->info.st_dev &&
           opened.st_ino == target->info.st_ino;
}

static void close_entry(struct output_path *target)
{
    if (target->entry >= 0)
        close(target->entry);
    target->entry = -1;
}

static bool open_entry(struct output_path *target, int flags)
{
    close_entry(target);
    target->entry = openat(target->folder, target->name, O_PATH | O_CLOEXEC | flags);
    return target->entry >= 0 && fstat(target->entry, &target->info) == 0;
}

static void enter(struct output_path *target, int folder)
{
    if (target->folder >= 0)
        close(target->folder);
    target->folder = folder;
}

static bool is_in_proc(const struct output_path *target)
{
    struct statfs system;
    return fstatfs(target->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Puts the link's text in front of the rest of the path. */
static const char *expand_link(struct output_path *target, struct path_walk *walk, const char *text)
{
    char path[sizeof walk->path];
    if ((size_t)snprintf(path, sizeof path, "%s%s", text, walk->rest) >= sizeof path)
        return strerror(ENAMETOOLONG);
    target->is_linked |= !*walk->rest;
    walk->rest = memcpy(walk->path, path, sizeof path);
    if (*text == '/')
        enter(target, open("/", O_PATH | O_CLOEXEC));
    close_entry(target);
    return NULL;
}

/* A link in /proc is opened, and `entry` becomes what it leads to. Any other is expanded into the
 * path, and `entry` is closed. */
static const char *follow_link(struct output_path *target, struct path_walk *walk)
{
    bool in_proc = is_in_proc(target);
    /* In a user namespace these two links, like /dev/null, seem to belong to "nobody". */
    bool is_self =
        in_proc && (!strcmp(target->name, "self") || !strcmp(target->name, "thread-self"));
    if (!is_self && !was_put_by_us(target))
        return "another user may have made a symbolic link on that path, and so could choose where "
               "the key goes; give the real path, or use a folder of your own";
    if (++walk->links > MAX_LINKS)
        return strerror(ELOOP);
    char text[PATH_MAX] = "";
    if (readlinkat(target->entry, "", text, sizeof text - 1) < 0)
        return strerror(errno);
    if (!in_proc)
        return expand_link(target, walk, text);

    /* Only the kernel can follow a link such as "pipe:[7]". That is safe, since it goes straight to
     * the open file and follows no further link. */
    if (!open_entry(target, 0))
        return strerror(errno);
    /* Another user's file is never written into, so follow its path and replace it there. stdout is
     * the exception: the caller chose where it goes. */
    if (S_ISREG(target->info.st_mode) && target->info.st_uid != geteuid() &&
        !output_path_is_stdout(target))
        return *text == '/' && target->info.st_nlink > 0
                   ? expand_link(target, walk, text)
                   : "it is another user's file; use a file of your own";
    target->is_descriptor = !*walk->rest;
    return NULL;
}

static const char *judge_end(const struct output_path *target)
{
    mode_t mode = target->info.st_mode;
    bool is_null = S_ISCHR(mode) && target->info.st_rdev == NULL_DEVICE;
    if (S_ISDIR(mode))
        return strerror(EISDIR);
    if (S_ISREG(mode) || target->is_descriptor || is_null)
        return NULL;
    if (!was_put_by_us(target))
        return "another user may have made that pipe, device or socket, and so could read the key; "
               "choose another name, or use a folder of your own";
    return S_ISSOCK(mode) ? "it is a socket; name a file or a pipe" : NULL;
}

static const char *take_name(struct output_path *target, struct path_walk *walk)
{
    walk->rest += strspn(walk->rest, "/");
    size_t length = strcspn(walk->rest, "/");
    if (length == 0 || length >= sizeof target->name)
        return strerror(length ? ENAMETOOLONG : EISDIR);
    snprintf(target->name, sizeof target->name, "%.*s", (int)length, walk->rest);
    walk->rest += length;
    return NULL;
}

const char *output_path_find(struct output_path *target, const char *path)
{
    struct path_walk walk;
    *target = (struct output_path){.folder = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC),
                                   .entry = -1};
    if (target->folder < 0)
        return strerror(errno);
    if ((size_t)snprintf(walk.path, sizeof walk.path, "%s", path) >= sizeof walk.path)
        return strerror(ENAMETOOLONG);
    walk.rest = walk.path;
    walk.links = 0;
    for (;;) {
        const char *cause = take_name(target, &walk);
        if (cause)
            return cause;
        bool is_last = !*walk.rest;
        /* Try O_DIRECTORY first, since without it an automounted folder is not mounted. */
        bool found = (!is_last && open_entry(target, O_NOFOLLOW | O_DIRECTORY)) ||
                     open_entry(target, O_NOFOLLOW);
        if (!found) {
            target->is_absent = errno == ENOENT || errno == ENOTDIR;
            return errno == ENOENT && is_last ? NULL : strerror(errno);
        }
        if (S_ISLNK(target->info.st_mode) && (cause = follow_link(target, &walk)))
            return cause;
        if (target->entry < 0)
            continue;
        if (is_last)
            return judge_end(target);
        enter(target, target->entry);
        target->entry = -1;
    }
}

void output_path_close(struct output_path *target)
{
    close_entry(target);
    enter(target, -1);
}

bool output_path_is_replaced(const struct output_path *target)
{
    return target->entry < 0 || (S_ISREG(target->info.st_mode) && !target->is_descriptor);
}

bool output_path_is_stdout(const struct output_path *target)
{
    return is_open_as(target, STDOUT_FILENO);
}

int output_path_open(const struct output_path *target)
{
    int flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = openat(target->folder, target->name, flags | (target->is_descriptor ? 0 : O_NOFOLLOW));
    /* While `entry` is open, no other file can get its inode's number. */
    if (fd < 0 || is_open_as(target, fd))
        return fd;
    close(fd);
    errno = ESTALE;
    return -1;
}
