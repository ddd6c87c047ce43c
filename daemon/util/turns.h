/* A queue of those who wait for a turn. Those who had work left after their last turn are one
 * group, and those who have just become ready are another. The groups are served alternately, so a
 * newcomer does not wait behind all the busy ones. */
#ifndef ISOKEX_UTIL_TURNS_H
#define ISOKEX_UTIL_TURNS_H

#include "common/list.h"

struct turns {
    struct list woken, unfinished;
    bool woken_had_last_turn;
};

static inline bool turns_empty(const struct turns *turns)
{
    return list_empty(&turns->woken) && list_empty(&turns->unfinished);
}

/* A node that already waits keeps its place. To leave the queue: list_remove(node). */
static inline void turns_join(struct turns *turns, struct list *node, bool unfinished)
{
    if (list_empty(node))
        list_append(unfinished ? &turns->unfinished : &turns->woken, node);
}

/* Unlinks and returns the node whose turn it is, or NULL. */
static inline struct list *turns_next(struct turns *turns)
{
    bool woken = !list_empty(&turns->woken) &&
                 (!turns->woken_had_last_turn || list_empty(&turns->unfinished));

    turns->woken_had_last_turn = woken;
    return list_pop(woken ? &turns->woken : &turns->unfinished);
}

#endif
