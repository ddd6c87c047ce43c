#include "daemon/link/core/key_store.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/util/secret.h"

#define ERASURES_PER_SWEEP 1024

/* Counts the keys that a local user or a peer has made. A peer's account also lists every group
 * that is shared with that peer, whichever end made the keys. */
struct key_account {
    struct account_name {
        char peer[NAME_MAX_LENGTH + 1];
        uint32_t uid;
    } name;
    struct table_node node;
    size_t charged; /* Its keys and their labels, in keys. */
    size_t unlabelled_groups;

    /* For a peer only. Revoking it moves the account from the table to the store's list. */
    struct list groups, in_revoked;
    size_t shared_keys;
};

/* The keys with one origin and one label. */
struct key_group {
    struct key_origin origin;
    struct key_account *maker, *peer;
    struct table_node node;
    struct list keys, in_peer;
    char label[];
};

static struct account_name account_name(const char *peer, uint32_t uid)
{
    struct account_name name = {.uid = uid};

    if (uid == MADE_BY_PEER)
        memcpy(name.peer, peer, strnlen(peer, NAME_MAX_LENGTH));
    return name;
}

static bool is_revoked(const struct key_account *peer)
{
    return !list_empty(&peer->in_revoked);
}

static struct key_group *group_of(const struct key_entry *entry)
{
    return container_of(entry->origin, struct key_group, origin);
}

/* Taking the larger of two random indices fills each table at a different rate, so that they do not
 * all resize at the same moment. */
static size_t table_for(uint64_t hash)
{
    return later((hash >> 56) % KEY_TABLES, (hash >> 48) % KEY_TABLES);
}

static struct key_account *find_account(const struct key_store *store, struct account_name name)
{
    return TABLE_FIND(&store->accounts, struct key_account, node, name, &name, sizeof name);
}

static struct key_account *open_account(struct key_store *store, struct account_name name)
{
    struct key_account *account = find_account(store, name);

    if (account)
        return account;
    account = calloc(1, sizeof *account);
    if (!account)
        return NULL;
    account->name = name;
    table_insert(&store->accounts, &account->node, table_hash(&name, sizeof name));
    return account;
}

/* Frees the account, unless a group still refers to it. NULL is ignored. */
static void close_account(struct key_store *store, struct key_account *account)
{
    if (!account || account->charged || account->unlabelled_groups || !list_empty(&account->groups))
        return;
    if (is_revoked(account))
        list_remove(&account->in_revoked);
    else
        table_remove(&store->accounts, &account->node);
    free(account);
}

static void close_accounts(struct key_store *store, struct key_account *maker,
                           struct key_account *peer)
{
    if (maker != peer)
        close_account(store, maker);
    close_account(store, peer);
}

static uint64_t group_hash(const struct key_origin *origin, const char *label)
{
    return table_hash(origin, sizeof *origin) ^ table_hash(label, strlen(label));
}

static bool group_is(const struct key_group *group, const struct key_origin *origin,
                     const char *label)
{
    return memcmp(&group->origin, origin, sizeof *origin) == 0 && strcmp(group->label, label) == 0;
}

static struct key_group *find_group(const struct key_store *store, const struct key_origin *origin,
                                    const char *label)
{
    if (store->last_used && group_is(store->last_used, origin, label))
        return store->last_used;
    table_for_each_match(node, &store->groups, group_hash(origin, label)) {
        struct key_group *group = container_of(node, struct key_group, node);

        if (group_is(group, origin, label) && !is_revoked(group->peer))
            return group;
    }
    return NULL;
}

/* Counts that many keys more or fewer against each limit that applies to the group. */
static void charge(struct key_store *store, const struct key_group *group, int change)
{
    store->charged += (size_t)change;
    group->maker->charged += (size_t)change;
    if (group->origin.maker == MADE_BY_PEER)
        store->charged_to_peers += (size_t)change;
    if (group->origin.unlisted)
        store->charged_unlisted += (size_t)change;
}

/* `change` is 1 or -1. */
static void count_group(struct key_store *store, const struct key_group *group, int change)
{
    if (group->label[0])
        charge(store, group, change * KEYS_PER_LABEL);
    else
        group->maker->unlabelled_groups += (size_t)change;
}

static struct key_group *new_group(struct key_store *store, const struct key_origin *origin,
                                   const char *label)
{
    size_t label_size = strlen(label) + 1;
    struct key_account *maker = open_account(store, account_name(origin->peer, origin->maker));
    struct key_account *peer = open_account(store, account_name(origin->peer, MADE_BY_PEER));
    struct key_group *group = maker && peer ? malloc(sizeof *group + label_size) : NULL;
    if (!group) {
        close_accounts(store, maker, peer);
        return NULL;
    }
    *group = (struct key_group){.origin = *origin, .maker = maker, .peer = peer};
    memcpy(group->label, label, label_size);
    list_append(&peer->groups, &group->in_peer);
    table_insert(&store->groups, &group->node, group_hash(origin, label));
    count_group(store, group, 1);
    return group;
}

/* Frees the group, unless it still has keys. */
static void close_group(struct key_store *store, struct key_group *group)
{
    if (!list_empty(&group->keys))
        return;
    if (store->last_used == group)
        store->last_used = NULL;
    table_remove(&store->groups, &group->node);
    list_remove(&group->in_peer);
    count_group(store, group, -1);
    close_accounts(store, group->maker, group->peer);
    free(group);
}

/* `group` is that of the origin and the label, or NULL if they have none yet. */
static enum key_store_status check_limits(const struct key_store *store,
                                          const struct key_origin *origin, const char *label,
                                          const struct key_group *group, size_t count,
                                          struct key_limits limits)
{
    const struct key_account *maker =
        group ? group->maker : find_account(store, account_name(origin->peer, origin->maker));
    size_t eighth = (limits.total + 4) / 8;
    bool by_peer = origin->maker == MADE_BY_PEER;

    if (!group && label[0])
        count += KEYS_PER_LABEL;
    if (store->charged + count > limits.total ||
        (by_peer && store->charged_to_peers + count > limits.total - eighth) ||
        (origin->unlisted && store->charged_unlisted + count > limits.total - 2 * eighth))
        return KEY_STORE_FULL;
    if ((maker ? maker->charged : 0) + count > limits.of_maker ||
        (by_peer && !group && !label[0] && maker &&
         maker->unlabelled_groups >= MAX_ORIGINS_PER_PEER))
        return KEY_STORE_OVER_QUOTA;
    return KEY_STORE_OK;
}

enum key_store_status key_store_admits(const struct key_store *store,
                                       const struct key_origin *origin, const char *label,
                                       size_t count, struct key_limits limits)
{
    return check_limits(store, origin, label, find_group(store, origin, label), count, limits);
}

/* `change` is 1 or -1. */
static void count_key(struct key_store *store, const struct key_group *group, int change)
{
    charge(store, group, change);
    group->peer->shared_keys += (size_t)change;
    if (is_revoked(group->peer))
        store->revoked_keys += (size_t)change;
}

enum key_store_status key_store_add(struct key_store *store, struct key_entry **entry,
                                    const uint8_t id[LINK_ID_BYTES],
                                    const struct key_origin *origin, const char *label,
                                    uint64_t expiry, struct key_limits limits)
{
    struct key_group *group = find_group(store, origin, label);
    enum key_store_status status = check_limits(store, origin, label, group, 1, limits);

    if (status != KEY_STORE_OK)
        return status;
    if (!group)
        group = new_group(store, origin, label);
    if (!group)
        return KEY_STORE_NO_MEMORY;

    struct key_entry *added = secret_alloc(sizeof *added);
    if (!added || !deadlines_add(&store->expiries, &added->expiry, expiry)) {
        secret_free(added, sizeof *added);
        close_group(store, group);
        return KEY_STORE_NO_MEMORY;
    }

    uint64_t hash = table_hash(id, LINK_ID_BYTES);
    memcpy(added->id, id, LINK_ID_BYTES);
    added->origin = &group->origin;
    table_insert(&store->keys[table_for(hash)], &added->by_id, hash);
    list_append(&group->keys, &added->in_group);
    count_key(store, group, 1);
    store->last_used = group;
    *entry = added;
    return KEY_STORE_OK;
}

struct key_entry *key_store_find(const struct key_store *store, const uint8_t id[LINK_ID_BYTES],
                                 const char *service, uint64_t now)
{
    uint64_t hash = table_hash(id, LINK_ID_BYTES);

    table_for_each_match(node, &store->keys[table_for(hash)], hash) {
        struct key_entry *entry = container_of(node, struct key_entry, by_id);

        if (memcmp(entry->id, id, LINK_ID_BYTES) == 0 && now < entry->expiry.time &&
            !is_revoked(group_of(entry)->peer) && strcmp(entry->origin->service, service) == 0)
            return entry;
    }
    return NULL;
}

const char *key_store_label(const struct key_entry *entry)
{
    return group_of(entry)->label;
}

void key_store_erase(struct key_store *store, struct key_entry *entry)
{
    struct key_group *group = group_of(entry);

    table_remove(&store->keys[table_for(entry->by_id.hash)], &entry->by_id);
    deadlines_remove(&store->expiries, &entry->expiry);
    list_remove(&entry->in_group);
    secret_free(entry, sizeof *entry);
    count_key(store, group, -1);
    close_group(store, group);
}

void key_store_revoke(struct key_store *store, const char *name)
{
    struct key_account *peer = find_account(store, account_name(name, MADE_BY_PEER));

    if (!peer)
        return;
    table_remove(&store->accounts, &peer->node);
    list_append(&store->revoked, &peer->in_revoked);
    store->revoked_keys += peer->shared_keys;
    store->last_used = NULL;
}

bool key_store_has_peer(const struct key_store *store, const char *name)
{
    return find_account(store, account_name(name, MADE_BY_PEER)) != NULL;
}

/* Returns a key that is revoked or has expired, or NULL. */
static struct key_entry *next_to_erase(const struct key_store *store, uint64_t now)
{
    if (list_empty(&store->revoked)) {
        struct deadline *due = deadlines_due(&store->expiries, now);

        return due ? container_of(due, struct key_entry, expiry) : NULL;
    }

    /* Neither list is empty: a group is freed with its last key, and an account with its last
     * group. The newest key tends to be a leaf in the heap of expiries, and so cheap to remove. */
    const struct key_account *peer =
        container_of(store->revoked.next, struct key_account, in_revoked);
    const struct key_group *group = container_of(peer->groups.next, struct key_group, in_peer);
    return container_of(group->keys.previous, struct key_entry, in_group);
}

void key_store_sweep(struct key_store *store, uint64_t now)
{
    struct key_entry *entry;

    for (int i = 0; i < ERASURES_PER_SWEEP && (entry = next_to_erase(store, now)); i++)
        key_store_erase(store, entry);
}

uint64_t key_store_next_sweep(const struct key_store *store)
{
    return store->revoked_keys ? 0 : deadlines_next(&store->expiries);
}

size_t key_store_count(const struct key_store *store)
{
    return store->expiries.count - store->revoked_keys;
}

void key_store_free(struct key_store *store)
{
    while (store->expiries.count) {
        struct deadline *leaf = store->expiries.heap[store->expiries.count - 1];

        key_store_erase(store, container_of(leaf, struct key_entry, expiry));
    }
    deadlines_free(&store->expiries);
    for (size_t i = 0; i < KEY_TABLES; i++)
        table_free(&store->keys[i]);
    table_free(&store->groups);
    table_free(&store->accounts);
}
