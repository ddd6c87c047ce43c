/* A link makes one fresh key at a time, so the local users who want one take turns. */
#include <stdlib.h>

#include "daemon/link/core/internal.h"

/* One user's calls. A call leaves on its own, so an empty turn stays until it is next. */
struct turn {
    uint32_t uid;
    struct list calls, in_turns;
};

static struct turn *find_turn(const struct list *turns, uint32_t uid)
{
    list_for_each(node, turns) {
        struct turn *turn = container_of(node, struct turn, in_turns);

        if (turn->uid == uid)
            return turn;
    }
    return NULL;
}

bool turns_join(struct list *turns, struct call *call)
{
    struct turn *turn = find_turn(turns, call->uid);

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

struct call *turns_take(struct list *turns)
{
    for (struct list *node; (node = list_pop(turns));) {
        struct turn *turn = container_of(node, struct turn, in_turns);
        struct list *call = list_pop(&turn->calls);

        if (call) {
            list_append(turns, &turn->in_turns);
            return container_of(call, struct call, in_queue);
        }
        free(turn);
    }
    return NULL;
}
