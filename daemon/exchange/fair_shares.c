#include "daemon/exchange/fair_shares.h"

#include <stdlib.h>

struct share_holder {
    uint64_t user;
    size_t count;
    struct list places, link;
};

static struct share_holder *find_holder(const struct fair_shares *shares, uint64_t user)
{
    list_for_each_entry(struct share_holder, holder, &shares->holders, link)
        if (holder->user == user)
            return holder;
    return NULL;
}

struct share_place *fair_shares_to_yield(const struct fair_shares *shares, uint64_t user)
{
    const struct share_holder *asker = find_holder(shares, user);
    /* Taking from a user who has only one more would just swap the two. */
    size_t most = (asker ? asker->count : 0) + 1;
    struct share_place *place = NULL;

    list_for_each_entry(const struct share_holder, holder, &shares->holders, link) {
        if (holder->count > most) {
            most = holder->count;
            place = container_of(holder->places.next, struct share_place, link);
        }
    }
    return place;
}

struct share_place *fair_shares_oldest_of(const struct fair_shares *shares, uint64_t user,
                                          size_t most)
{
    const struct share_holder *holder = find_holder(shares, user);

    return holder && holder->count >= most
               ? container_of(holder->places.next, struct share_place, link)
               : NULL;
}

bool fair_shares_take(struct fair_shares *shares, struct share_place *place, uint64_t user)
{
    struct share_holder *holder = find_holder(shares, user);

    if (!holder) {
        holder = calloc(1, sizeof *holder);
        if (!holder)
            return false;
        holder->user = user;
        list_append(&shares->holders, &holder->link);
    }
    place->holder = holder;
    list_append(&holder->places, &place->link);
    holder->count++;
    shares->taken++;
    return true;
}

void fair_shares_leave(struct fair_shares *shares, struct share_place *place)
{
    struct share_holder *holder = place->holder;

    if (!holder)
        return;
    place->holder = NULL;
    list_remove(&place->link);
    shares->taken--;
    if (--holder->count == 0) {
        list_remove(&holder->link);
        free(holder);
    }
}
