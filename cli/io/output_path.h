/* Resolves the path that a key is written to, so that no other user can redirect it or receive the
 * key.
 *
 * The path is walked one name at a time, by descriptors, so that what was checked is what is used.
 * A symbolic link on the way, and a pipe or device at the end, must belong to the caller or root. A
 * folder or a plain file may belong to anybody, since such a file is replaced and never written
 * into. */
#ifndef ISOKEX_CLI_IO_OUTPUT_PATH_H
#define ISOKEX_CLI_IO_OUTPUT_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

struct output_path {
    int folder;              /* Opened with O_PATH, as `entry` is. */
    char name[NAME_MAX + 1]; /* In that folder. */
    int entry;               /* -1 if nothing has that name. */
    struct stat info;        /* Of `entry`. */
    bool is_descriptor;      /* Such as /dev/fd/3: something that the caller has opened. */
    bool is_linked;          /* The path's last name is a symbolic link. */
    bool is_absent;          /* The name, or a folder on the way to it, does not exist. */
};

/* Returns NULL, or a clause that says why it is refused. Call output_path_close either way. */
const char *output_path_find(struct output_path *target, const char *path);
void output_path_close(struct output_path *target);

/* True for a plain file or a new name, which a rename replaces. Anything else is written into. */
bool output_path_is_replaced(const struct output_path *target);

bool output_path_is_stdout(const struct output_path *target);

/* Opens the entry for writing without blocking. Returns -1 with errno, which is ESTALE if the name
 * now leads to another file. */
int output_path_open(const struct output_path *target);

#endif
