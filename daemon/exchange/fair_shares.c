#include "daemon/exchange/fair_shares.h"

#include <stdlib.h>

struct seat_holder {
    uint64_t user;
    size_t count;
    struct list seats, link;
};

void seats_init(struct seats *seats)
{
    list_init(&seats->holders);
    seats->taken = 0;
}

static struct seat_holder *find_holder(const struct seats *seats, uint64_t user)
{
    list_for_each(node, &seats->holders) {
        struct seat_holder *holder = container_of(node, struct seat_holder, link);

        if (holder->user == user)
            return holder;
    }
    return NULL;
}

struct seat *seats_to_yield(const struct seats *seats, uint64_t user)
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

struct seat *seats_oldest_of(const struct seats *seats, uint64_t user, size_t most)
{
    const struct seat_holder *holder = find_holder(seats, user);

    return holder && holder->count >= most ? container_of(holder->seats.next, struct seat, link)
                                           : NULL;
}

bool seat_take(struct seats *seats, struct seat *seat, uint64_t user)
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
