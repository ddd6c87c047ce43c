#include "daemon/seats.h"

#include <stdlib.h>

struct seat_holder {
    uint32_t user;
    size_t count;
    struct list seats, link;
};

void seats_init(struct seats *seats)
{
    list_init(&seats->holders);
    seats->taken = 0;
}

static struct seat_holder *find_holder(const struct seats *seats, uint32_t user)
{
    list_for_each(node, &seats->holders) {
        struct seat_holder *holder = container_of(node, struct seat_holder, link);

        if (holder->user == user)
            return holder;
    }
    return NULL;
}

struct seat *seats_to_yield(const struct seats *seats, uint32_t user)
{
    const struct seat_holder *asker = find_holder(seats, user);
    size_t most = (asker ? asker->count : 0) + 1; /* A closer pair would only swap places. */
    struct seat *seat = NULL;

    list_for_each(node, &seats->holders) {
        const struct seat_holder *holder = container_of(node, struct seat_holder, link);

        if (holder->count > most) {
            most = holder->count;
            seat = container_of(holder->seats.next, struct seat, link);
        }
    }
    return seat;
}

bool seat_take(struct seats *seats, struct seat *seat, uint32_t user)
{
    struct seat_holder *holder = find_holder(seats, user);

    if (!holder) {
        holder = calloc(1, sizeof *holder);
        if (!holder)
            return false;
        holder->user = user;
        list_init(&holder->seats);
        list_append(&seats->holders, &holder->link);
    }
    seat->holder = holder;
    list_append(&holder->seats, &seat->link);
    holder->count++;
    seats->taken++;
    return true;
}

void seat_leave(struct seats *seats, struct seat *seat)
{
    struct seat_holder *holder = seat->holder;

    if (!holder)
        return;
    seat->holder = NULL;
    list_remove(&seat->link);
    seats->taken--;
    if (--holder->count == 0) {
        list_remove(&holder->link);
        free(holder);
    }
}
