#include "daemon/link/core/last_errors.h"

#include <stdlib.h>
#include <string.h>

#include "common/utf8.h"
#include "crypto/ake/card.h"

struct last_error {
    char peer[NAME_MAX_LENGTH + 1];
    struct table_node by_peer;
    struct list by_age;
    char text[];
};

static struct last_error *find(const struct last_errors *all, const char *peer)
{
    return TABLE_FIND(&all->by_peer, struct last_error, by_peer, peer, peer, strlen(peer) + 1);
}

static void drop(struct last_errors *all, struct last_error *error)
{
    table_remove(&all->by_peer, &error->by_peer);
    list_remove(&error->by_age);
    free(error);
}

void last_errors_free(struct last_errors *all)
{
    list_for_each_entry(struct last_error, error, &all->by_age, by_age)
        drop(all, error);
    table_free(&all->by_peer);
}

void last_errors_forget(struct last_errors *all, const char *peer)
{
    struct last_error *error = find(all, peer);

    if (error)
        drop(all, error);
}

void last_errors_set(struct last_errors *all, const char *peer, const char *text)
{
    size_t name_size = strlen(peer) + 1, text_size = strlen(text) + 1;
    struct last_error *error = calloc(1, sizeof *error + text_size);

    last_errors_forget(all, peer);
    if (!error)
        return;
    if (all->by_peer.count == MAX_LAST_ERRORS)
        drop(all, container_of(all->by_age.next, struct last_error, by_age));
    memcpy(error->peer, peer, name_size);
    memcpy(error->text, text, text_size);
    utf8_repair(error->text); /* The text may have been cut short. */
    table_insert(&all->by_peer, &error->by_peer, table_hash(peer, name_size));
    list_append(&all->by_age, &error->by_age);
}

const char *last_errors_get(const struct last_errors *all, const char *peer)
{
    const struct last_error *error = find(all, peer);

    return error ? error->text : "";
}
