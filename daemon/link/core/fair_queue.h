/* A queue that serves local users in rotation, one item each. An empty list is an empty queue. An
 * item leaves early by list_remove. */
#ifndef ISOKEX_LINK_CORE_FAIR_QUEUE_H
#define ISOKEX_LINK_CORE_FAIR_QUEUE_H

#include <stdint.h>

#include "common/list.h"

/* Moves the item from its present list to the end of its user's items. If memory runs out, it
 * leaves the item where it is and returns false. */
bool fair_queue_add(struct list *queue, uint32_t uid, struct list *item);

/* Removes and returns the next item. When it returns NULL, the queue holds no memory. */
struct list *fair_queue_take(struct list *queue);

#endif
