#include "daemon/link/core/deadlines.h"

#include <stdlib.h>

#define MIN_CAPACITY 64

static bool resize(struct deadlines *queue, size_t capacity)
{
    struct deadline **heap = reallocarray(queue->heap, capacity, sizeof(struct deadline *));

    if (!heap)
        return false;
    queue->heap = heap;
    queue->capacity = capacity;
    return true;
}

static void place(struct deadlines *queue, struct deadline *deadline, size_t position)
{
    queue->heap[position] = deadline;
    deadline->position = position;
}

/* Moves the deadline up or down to its place in the heap, starting from a hole at `position`. */
static void settle(struct deadlines *queue, struct deadline *deadline, size_t position)
{
    struct deadline **heap = queue->heap;

    while (position > 0 && deadline->time < heap[(position - 1) / 2]->time) {
        place(queue, heap[(position - 1) / 2], position);
        position = (position - 1) / 2;
    }
    for (size_t child; (child = 2 * position + 1) < queue->count; position = child) {
        if (child + 1 < queue->count && heap[child + 1]->time < heap[child]->time)
            child++;
        if (heap[child]->time >= deadline->time)
            break;
        place(queue, heap[child], position);
    }
    place(queue, deadline, position);
}

bool deadlines_add(struct deadlines *queue, struct deadline *deadline, uint64_t time)
{
    if (queue->count == queue->capacity &&
        !resize(queue, queue->capacity ? 2 * queue->capacity : MIN_CAPACITY))
        return false;
    deadline->time = time;
    settle(queue, deadline, queue->count++);
    return true;
}

void deadlines_move(struct deadlines *queue, struct deadline *deadline, uint64_t time)
{
    deadline->time = time;
    settle(queue, deadline, deadline->position);
}

void deadlines_remove(struct deadlines *queue, struct deadline *deadline)
{
    struct deadline *last = queue->heap[--queue->count];

    if (last != deadline)
        settle(queue, last, deadline->position);
    if (queue->capacity > MIN_CAPACITY && queue->count < queue->capacity / 8)
        (void)resize(queue, queue->capacity / 2); /* If that fails, the larger array stays. */
}

uint64_t deadlines_next(const struct deadlines *queue)
{
    return queue->count ? queue->heap[0]->time : NEVER;
}

struct deadline *deadlines_due(const struct deadlines *queue, uint64_t now)
{
    return deadlines_next(queue) <= now ? queue->heap[0] : NULL;
}

void deadlines_free(struct deadlines *queue)
{
    free(queue->heap);
    *queue = (struct deadlines){0};
}
