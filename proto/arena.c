#include "proto/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* Enough for most messages. With its header, the block still fits malloc's per-thread cache. */
#define FIRST_BLOCK_SIZE 960

struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) unsigned char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t size)
{
    size_t room = ARENA_MAX_SIZE - arena->size;
    if (size > room)
        return NULL;
    size_t capacity = arena->size ? arena->size : FIRST_BLOCK_SIZE;
    if (capacity < size || capacity > room)
        capacity = size;
    struct arena_block *block = malloc(sizeof *block + capacity);
    if (!block) {
        arena->out_of_memory = true;
        return NULL;
    }
    block->next = arena->blocks;
    block->used = 0;
    block->capacity = capacity;
    arena->blocks = block;
    arena->size += capacity;
    return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > ARENA_MAX_SIZE)
        return NULL;
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct arena_block *block = arena->blocks;
    if (!block || size > block->capacity - block->used)
        block = add_block(arena, size);
    if (!block)
        return NULL;
    block->used += size;
    return block->bytes + block->used - size;
}

void arena_clear(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        explicit_bzero(block->bytes, block->used);
        free(block);
    }
    *arena = (struct arena){0};
}
