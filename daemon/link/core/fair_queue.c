/* A link makes one fresh key at a time, so the local users who want one take turns. */
#include <stdlib.h>

#include "daemon/link/core/internal.h"

/* One user's calls. A call leaves on its own, so an empty turn stays until it is next. */
struct user_queue {
    uint32_t uid;
    struct list calls, in_turns;
};

static struct user_queue *find_turn(const struct list *turns, uint32_t uid)
{
    list_for_each(node, turns) {
        struct user_queue *turn = container_of(node, struct user_queue, in_turns);

        if (turn->uid == uid)
            return turn;
    }
    return NULL;
}

bool fair_queue_add(struct list *turns, struct peer_call *call)
{
    struct user_queue *turn = find_turn(turns, call->uid);

    if (!turn) {
        turn = malloc(sizeof *turn);
        if (!turn)
            return false;
        turn->uid = call->uid;
        list_init(&turn->calls);
        list_append(turns, &turn->in_turns);
    }
    list_remove(&call->in_queue);
    list_append(&turn->calls, &call->in_queue);
    return true;
}

struct peer_call *fair_queue_take(struct list *turns)
{
    for (struct list *node; (node = list_pop(turns));) {
        struct user_queue *turn = container_of(node, struct user_queue, in_turns);
        struct list *call = list_pop(&turn->calls);

        if (call) {
            list_append(turns, &turn->in_turns);
            return container_of(call, struct peer_call, in_queue);
        }
        free(turn);
    }
    return NULL;
}
