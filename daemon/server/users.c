#include "daemon/server/users.h"

#include <stdlib.h>

#include "daemon/server/connection.h"

struct user {
    uid_t uid;
    struct table_node by_uid;
    struct list place; /* In users->waiting. */
    struct turns waiting;
    size_t connection_count;
    bool has_turn;
};

void users_free(struct users *users)
{
    table_free(&users->by_uid);
}

static struct user *find(const struct users *users, uid_t uid)
{
    return TABLE_FIND(&users->by_uid, struct user, by_uid, uid, &uid, sizeof uid);
}

size_t users_connection_count(const struct users *users, uid_t uid)
{
    const struct user *user = find(users, uid);

    return user ? user->connection_count : 0;
}

bool users_add(struct users *users, struct connection *connection)
{
    uid_t uid = connection->caller.uid;
    struct user *user = find(users, uid);

    if (!user) {
        user = calloc(1, sizeof *user);
        if (!user)
            return false;
        user->uid = uid;
        table_insert(&users->by_uid, &user->by_uid, table_hash(&uid, sizeof uid));
    }
    user->connection_count++;
    connection->user = user;
    return true;
}

static void forget_if_gone(struct users *users, struct user *user)
{
    if (user->connection_count > 0 || user->has_turn)
        return;
    list_remove(&user->place);
    table_remove(&users->by_uid, &user->by_uid);
    free(user);
}

void users_remove(struct users *users, struct connection *connection)
{
    list_remove(&connection->place);
    connection->user->connection_count--;
    forget_if_gone(users, connection->user);
}

void users_schedule(struct users *users, struct connection *connection)
{
    struct user *user = connection->user;

    turns_join(&user->waiting, &connection->place, connection->unfinished);
    if (!user->has_turn)
        turns_join(&users->waiting, &user->place, false);
}

static void give_turn(struct users *users, struct user *user)
{
    uint64_t end_ns = uv_hrtime() + TURN_NS;
    struct list *node;

    user->has_turn = true;
    while ((node = turns_next(&user->waiting))) {
        connection_serve(container_of(node, struct connection, place), end_ns);
        if (uv_hrtime() >= end_ns)
            break;
    }
    user->has_turn = false;
    if (!turns_empty(&user->waiting))
        turns_join(&users->waiting, &user->place, true);
    forget_if_gone(users, user);
}

void users_serve(struct users *users)
{
    uint64_t end_ns = uv_hrtime() + TURN_NS;
    struct list *node;

    while ((node = turns_next(&users->waiting))) {
        give_turn(users, container_of(node, struct user, place));
        if (uv_hrtime() >= end_ns)
            break;
    }
}
