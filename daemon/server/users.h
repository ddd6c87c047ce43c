/* The local users who are connected, and their turns on the loop. Users take turns, and so do the
 * connections of each user, so that opening more connections gains a user no time. Loop thread
 * only. */
#ifndef ISOKEX_SERVER_USERS_H
#define ISOKEX_SERVER_USERS_H

#include <stdint.h>
#include <sys/types.h>

#include "daemon/util/table.h"
#include "daemon/util/turns.h"

/* How long one user is served at a time. The request that is begun last may overrun it. */
#define TURN_NS 500000

struct connection;

struct users {
    struct table by_uid;
    struct turns waiting;
};

/* Once every connection has left. */
void users_free(struct users *users);

size_t users_connection_count(const struct users *users, uid_t uid);

/* Sets connection->user from its caller. False if out of memory. */
bool users_add(struct users *users, struct connection *connection);
void users_remove(struct users *users, struct connection *connection);

/* Has connection_serve called when this connection's turn comes. */
void users_schedule(struct users *users, struct connection *connection);

/* Gives out the turns of one pass of the loop. Once TURN_NS have passed, it begins no more. */
void users_serve(struct users *users);

#endif
