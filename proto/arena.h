/* Memory for one unpacked message: capped, since 64 KiB of input can ask for megabytes, and wiped,
 * since messages hold keys. */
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

/* NULL past the cap, or without memory. */
void *arena_alloc(struct arena *arena, size_t size);

/* Wipes and frees everything, and leaves the arena empty. */
void arena_clear(struct arena *arena);

#endif
