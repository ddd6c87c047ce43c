/* Whole reads, atomic writes, folders, and the limit on descriptors. */
#ifndef ISOKEX_COMMON_FILE_H
#define ISOKEX_COMMON_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads `size` bytes, or fewer at the end of the file. Returns the count, or -1 with errno. */
ptrdiff_t file_read(int fd, void *bytes, size_t size);

/* Creates a file of mode 0600 in the folder, writes it and syncs it. Fails if the name is taken.
 * Returns 0 or an errno. After a failure, part of the file may be left. */
int file_create(int folder, const char *name, const void *bytes, size_t size);

/* Creates the file as `temporary`, and renames it. Even after a crash, `name` is the old file or
 * the new one, whole. Returns 0, or an errno after removing `temporary`. The rename is sure to
 * survive a power cut only once the caller has synced the folder. */
int file_replace(int folder, const char *name, const char *temporary, const void *bytes,
                 size_t size);

/* Syncs the folder at `path`, which is relative to `folder`. False with errno. */
bool folder_sync(int folder, const char *path);

/* Creates the folder and its parents where they are missing, with exactly these modes. It changes
 * the umask for a moment. False with errno. */
bool folder_create(const char *path, mode_t mode, mode_t parent_mode);

/* Lets the process have as many descriptors as its hard limit allows. Returns how many it may have,
 * or 0 if the system does not say. */
uint64_t descriptors_raise_limit(void);

#endif
