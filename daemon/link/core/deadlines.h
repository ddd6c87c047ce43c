/* A priority queue of times. Only joining it can fail, so an object joins when it is made. */
#ifndef ISOKEX_LINK_CORE_DEADLINES_H
#define ISOKEX_LINK_CORE_DEADLINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NEVER UINT64_MAX

struct deadline {
    uint64_t time;
    size_t position;
};

/* All zeros is an empty queue. */
struct deadlines {
    struct deadline **heap;
    size_t count, capacity;
};

/* False if out of memory. */
bool deadlines_add(struct deadlines *queue, struct deadline *deadline, uint64_t time);
void deadlines_move(struct deadlines *queue, struct deadline *deadline, uint64_t time);
void deadlines_remove(struct deadlines *queue, struct deadline *deadline);

/* The earliest time, or NEVER. */
uint64_t deadlines_next(const struct deadlines *queue);

/* The earliest deadline if it is at or before `now`, else NULL. It stays in the queue. */
struct deadline *deadlines_due(const struct deadlines *queue, uint64_t now);

void deadlines_free(struct deadlines *queue);

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif
