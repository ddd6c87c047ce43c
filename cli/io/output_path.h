/* Where a path for a key leads, found so that no other user can choose it or receive the key.
 *
 * The path is walked one name at a time, by descriptors, so that what was checked is what is used.
 * A symbolic link on the way, and a pipe or device at the end, must be the caller's or root's. A
 * folder or a plain file may be anybody's: such a file is replaced, and never written into. */
#ifndef ISOKEX_CLI_IO_OUTPUT_PATH_H
#define ISOKEX_CLI_IO_OUTPUT_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

struct target {
    int folder;              /* Opened with O_PATH, as `entry` is. */
    char name[NAME_MAX + 1]; /* In that folder. */
    int entry;               /* -1 if nothing has that name. */
    struct stat info;        /* Of `entry`. */
    bool is_descriptor;      /* Such as /dev/fd/3: something that the caller has opened. */
    bool is_linked;          /* The path's last name is a symbolic link. */
    bool is_absent;          /* The name, or a folder on the way to it, does not exist. */
};

/* Returns NULL, or a clause that says why the path is refused. Close the target either way. */
const char *target_find(struct target *target, const char *path);
void target_close(struct target *target);

/* Whether it is a plain file, or none yet, that a rename replaces. Any other is written into. */
bool target_is_replaced(const struct target *target);

bool target_is_stdout(const struct target *target);

/* Opens the very entry that was found, for writing without blocking. Returns -1 with errno. */
int target_open(const struct target *target);

#endif
