/* A priority queue of times, as a binary heap. Only adding to it can fail, so an object is added
 * when it is made, and from then on only moved. */
#ifndef ISOKEX_LINK_CORE_DEADLINES_H
#define ISOKEX_LINK_CORE_DEADLINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/clock.h"

struct deadline {
    uint64_t time;
    size_t position;
};

/* When it is all zeros, it is an empty queue. */
struct deadlines {
    struct deadline **heap;
    size_t count, capacity;
};

/* Returns false if memory runs out. */
bool deadlines_add(struct deadlines *queue, struct deadline *deadline, uint64_t time);
void deadlines_move(struct deadlines *queue, struct deadline *deadline, uint64_t time);
void deadlines_remove(struct deadlines *queue, struct deadline *deadline);

/* The earliest time, or NEVER. */
uint64_t deadlines_next(const struct deadlines *queue);

/* The earliest deadline if it is at or before `now`, else NULL. It stays in the queue. */
struct deadline *deadlines_due(const struct deadlines *queue, uint64_t now);

void deadlines_free(struct deadlines *queue);

#endif
