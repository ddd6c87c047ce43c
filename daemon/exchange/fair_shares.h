/* A limited number of places, shared fairly among users. One user may have them all while nobody
 * else wants one. When they are full, a newcomer takes one from the user who has most. */
#ifndef ISOKEX_EXCHANGE_FAIR_SHARES_H
#define ISOKEX_EXCHANGE_FAIR_SHARES_H

#include <stdint.h>

#include "daemon/util/list.h"

struct seat {
    struct seat_holder *holder; /* NULL unless taken. */
    struct list link;
};

struct seats {
    struct list holders;
    size_t taken;
};

void seats_init(struct seats *seats);

/* The seat that must be given up before this user takes one: the oldest of the user
 * who has most. NULL if the user has a fair share already. Ask only when they are full. */
struct seat *seats_to_yield(const struct seats *seats, uint64_t user);

/* The user's oldest seat, if the user has `most` or more. Otherwise NULL. */
struct seat *seats_oldest_of(const struct seats *seats, uint64_t user, size_t most);

/* False if out of memory. */
bool seat_take(struct seats *seats, struct seat *seat, uint64_t user);

/* Harmless on a seat that is not taken. */
void seat_leave(struct seats *seats, struct seat *seat);

#endif
