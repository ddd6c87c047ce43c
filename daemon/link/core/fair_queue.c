#include "daemon/link/core/fair_queue.h"

#include <stdlib.h>

/* Items can leave without notice, so an empty entry is freed only when it reaches the front. */
struct user_items {
    uint32_t uid;
    struct list items, in_queue;
};

static struct user_items *open_user(struct list *queue, uint32_t uid)
{
    list_for_each_entry(struct user_items, known, queue, in_queue)
        if (known->uid == uid)
            return known;

    struct user_items *user = malloc(sizeof *user);
    if (user) {
        *user = (struct user_items){.uid = uid};
        list_append(queue, &user->in_queue);
    }
    return user;
}

bool fair_queue_add(struct list *queue, uint32_t uid, struct list *item)
{
    struct user_items *user = open_user(queue, uid);

    if (user)
        list_move_to_end(&user->items, item);
    return user != NULL;
}

struct list *fair_queue_take(struct list *queue)
{
    for (struct list *node; (node = list_pop(queue));) {
        struct user_items *user = container_of(node, struct user_items, in_queue);

        if (!list_empty(&user->items)) {
            list_append(queue, node);
            return list_pop(&user->items);
        }
        free(user);
    }
    return NULL;
}
