#include "daemon/util/secret.h"

#include <pthread.h>
#include <sodium.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* AddressSanitizer cannot see the blocks of a slab unless it is told of them. */
#ifdef SANITIZED
#include <sanitizer/asan_interface.h>
#define GAP 16
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define GAP 0
#endif

#define SLAB_SIZE ((size_t)1 << 20)
#define LARGEST_IN_SLAB ((size_t)1 << 17)
#define SIZE_CLASSES (16 + 8 * 9) /* Steps of 16 to 2^8, then eight for each doubling to 2^17. */

struct free_block {
    struct free_block *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct free_block *free_blocks[SIZE_CLASSES];
static uint8_t *slab;
static size_t slab_used, slab_touched; /* Touched: the pages that we have tried to lock. */
static struct secret_usage usage;

static size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) & ~(step - 1);
}

/* Returns the index of the size's class, and rounds the size up to that of the class. */
static size_t size_class(size_t *size)
{
    size_t step = 16, skipped = 0;

    while (*size > 16 * step) {
        step *= 2;
        skipped += 8;
    }
    *size = round_up(*size ? *size : 1, step);
    return skipped + *size / step - 1;
}

static void *map_undumpable(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        return NULL;
    /* Advice only: an old kernel or an emulator may not know it. */
    (void)madvise(pages, size, MADV_DONTDUMP);
    (void)madvise(pages, size, MADV_WIPEONFORK);
    (void)madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

static void lock_pages(void *pages, size_t size)
{
    if (sodium_mlock(pages, size) == 0)
        usage.locked += size;
    else
        usage.unlocked += size;
}

static void *carve(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    if (!slab || slab_used + size > SLAB_SIZE) {
        uint8_t *fresh = map_undumpable(SLAB_SIZE);

        if (!fresh)
            return NULL;
        ASAN_POISON_MEMORY_REGION(fresh, SLAB_SIZE);
        slab = fresh;
        slab_used = slab_touched = 0;
    }
    void *block = slab + slab_used;
    for (slab_used += size; slab_touched < slab_used; slab_touched += page)
        lock_pages(slab + slab_touched, page);
    return block;
}

static void *take(size_t size)
{
    size_t rounded = size;
    struct free_block **list = &free_blocks[size_class(&rounded)];
    struct free_block *block = *list;

    if (block) {
        ASAN_UNPOISON_MEMORY_REGION(block, sizeof *block);
        *list = block->next;
        block->next = NULL;
    } else {
        block = carve(rounded + GAP);
    }
    if (block)
        ASAN_UNPOISON_MEMORY_REGION(block, size);
    return block;
}

static void give_back(struct free_block *block, size_t size)
{
    struct free_block **list = &free_blocks[size_class(&size)];

    ASAN_UNPOISON_MEMORY_REGION(block, sizeof *block);
    block->next = *list;
    *list = block;
    ASAN_POISON_MEMORY_REGION(block, size);
}

/* A large block has a mapping of its own, and a flag after its end that says if that is locked. */
static void *map_large(size_t size)
{
    uint8_t *block = size < SIZE_MAX ? map_undumpable(size + 1) : NULL;
    size_t before = usage.locked;

    if (block) {
        lock_pages(block, size);
        block[size] = usage.locked != before;
    }
    return block;
}

static void unmap_large(uint8_t *block, size_t size)
{
    *(block[size] ? &usage.locked : &usage.unlocked) -= size;
    munmap(block, size + 1);
}

void *secret_alloc(size_t size)
{
    pthread_mutex_lock(&lock);
    void *block = size > LARGEST_IN_SLAB ? map_large(size) : take(size);
    if (block)
        usage.allocated += size;
    pthread_mutex_unlock(&lock);
    return block;
}

void secret_free(void *secret, size_t size)
{
    if (!secret)
        return;
    sodium_memzero(secret, size);
    pthread_mutex_lock(&lock);
    usage.allocated -= size;
    if (size > LARGEST_IN_SLAB)
        unmap_large(secret, size);
    else
        give_back(secret, size);
    pthread_mutex_unlock(&lock);
}

struct secret_usage secret_usage(void)
{
    pthread_mutex_lock(&lock);
    struct secret_usage copy = usage;
    pthread_mutex_unlock(&lock);
    return copy;
}
