/* Memory for one unpacked message. Its size is capped, since 64 KiB of hostile input can unpack to
 * megabytes. It is wiped when freed, since messages hold keys. */
#ifndef ISOKEX_PROTO_ARENA_H
#define ISOKEX_PROTO_ARENA_H

#include <stdbool.h>
#include <stddef.h>

#define ARENA_MAX_SIZE (512 * 1024)

/* All zeros is an empty arena. It may be moved by assignment. */
struct arena {
    struct arena_block *blocks;
    size_t size;
    bool out_of_memory; /* malloc failed, as opposed to the cap being reached. */
};

/* NULL if the arena would exceed ARENA_MAX_SIZE, or if out of memory. */
void *arena_alloc(struct arena *arena, size_t size);

/* Wipes and frees everything, and leaves the arena empty. */
void arena_clear(struct arena *arena);

#endif
