/* A limited number of places, shared fairly among users. One user may have them all while nobody
 * else wants one. When they are full, a newcomer takes one from the user who has most. */
#ifndef ISOKEX_EXCHANGE_FAIR_SHARES_H
#define ISOKEX_EXCHANGE_FAIR_SHARES_H

#include <stdint.h>

#include "common/list.h"

struct share_place {
    struct share_holder *holder; /* NULL unless taken. */
    struct list link;
};

struct fair_shares {
    struct list holders;
    size_t taken;
};

/* The place that must be given up before this user takes one: the oldest of the user
 * who has most. NULL if the user has a fair share already. Ask only when they are full. */
struct share_place *fair_shares_to_yield(const struct fair_shares *shares, uint64_t user);

/* The user's oldest place, if the user has `most` or more. Otherwise NULL. */
struct share_place *fair_shares_oldest_of(const struct fair_shares *shares, uint64_t user,
                                          size_t most);

/* False if out of memory. */
bool fair_shares_take(struct fair_shares *shares, struct share_place *place, uint64_t user);

/* Harmless on a place that is not taken. */
void fair_shares_leave(struct fair_shares *shares, struct share_place *place);

#endif
