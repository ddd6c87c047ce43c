/* Memory for secrets: left out of core dumps, empty in a forked child, and locked against swap as
 * far as RLIMIT_MEMLOCK allows. Pages are locked in the order of their first use, so load
 * identities first. Running out of lockable memory is reported, and is never an error.
 * Any thread may call these.
 */
#ifndef ISOKEX_UTIL_SECRET_H
#define ISOKEX_UTIL_SECRET_H

#include <stddef.h>

/* Zeroed and aligned as malloc's; NULL when out of memory. There is no header: a size is rounded up
 * to 16 bytes, and above 256 bytes by at most an eighth. */
void *secret_alloc(size_t size);

/* Wipes and frees. Needs the size that was allocated. NULL is ignored. */
void secret_free(void *secret, size_t size);

struct secret_usage {
    size_t allocated; /* In live allocations. */
    size_t locked;    /* Pages that have held secrets and are locked, in bytes. */
    size_t unlocked;  /* Those that could not be locked. All is well while this is 0. */
};

struct secret_usage secret_usage(void);

#endif
