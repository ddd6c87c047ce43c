#include "daemon/link/core/key_store.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/util/secret.h"

#define ERASURES_PER_SWEEP 1024

/* Whoever is charged for keys: a local user, or a peer. A peer's entry also lists every shelf that
 * is shared with it, whichever end made the keys. */
struct maker {
    struct maker_name {
        char peer[NAME_MAX_LENGTH + 1];
        uint32_t uid;
    } name;
    struct table_node node;
    size_t keys, labels;

    /* For a peer. Once it is revoked it is in that list, and no longer in the table. */
    struct list shelves, in_revoked;
    size_t shared_keys;
};

/* The keys with one label. */
struct key_group {
    struct key_label label;
    struct maker *maker, *peer;
    struct table_node node;
    struct list keys, in_peer;
};

static void copy_name(char padded[NAME_MAX_LENGTH + 1], const char *name)
{
    memcpy(padded, name, strnlen(name, NAME_MAX_LENGTH));
}

void key_label_init(struct key_label *label, const struct ake_result *secret, const char *service,
                    uint32_t maker)
{
    *label = (struct key_label){
        .suite = secret->suite,
        .secrecy = secret->secrecy,
        .authentication = secret->authentication,
        .maker = maker,
    };
    copy_name(label->peer, secret->peer_name);
    copy_name(label->service, service);
    memcpy(label->peer_fingerprint, secret->peer_fingerprint, FINGERPRINT_BYTES);
    memcpy(label->own_fingerprint, secret->own_fingerprint, FINGERPRINT_BYTES);
}

void key_label_proof(struct ake_result *proof, const struct key_label *label)
{
    *proof = (struct ake_result){
        .flow = FLOW_FSXY,
        .suite = label->suite,
        .insecure = suite_is_insecure(label->suite),
        .forward_secrecy = true,
        .peer_proven = true,
        .self_proven = true,
        .secrecy = label->secrecy,
        .authentication = label->authentication,
    };
    memcpy(proof->peer_name, label->peer, sizeof label->peer);
    memcpy(proof->peer_fingerprint, label->peer_fingerprint, FINGERPRINT_BYTES);
    memcpy(proof->own_fingerprint, label->own_fingerprint, FINGERPRINT_BYTES);
}

static struct maker_name maker_name(const char *peer, uint32_t uid)
{
    struct maker_name name = {.uid = uid};

    if (uid == MADE_BY_PEER)
        copy_name(name.peer, peer);
    return name;
}

static bool is_revoked(const struct maker *peer)
{
    return !list_empty(&peer->in_revoked);
}

static struct key_group *shelf_of(const struct key_entry *entry)
{
    return container_of(entry->label, struct key_group, label);
}

/* All the tables of keys use the first one's hash, whose top bits choose between them. */
static uint64_t id_hash(const struct store *store, const uint8_t id[LINK_ID_BYTES])
{
    return table_hash(&store->keys[0], id, LINK_ID_BYTES);
}

/* The larger of two draws gives each table another size, so they do not all resize at once. */
static size_t table_for(uint64_t hash)
{
    return later((hash >> 56) % KEY_TABLES, (hash >> 48) % KEY_TABLES);
}

static struct maker *find_maker(const struct store *store, struct maker_name name)
{
    table_for_each_match(node, &store->makers, table_hash(&store->makers, &name, sizeof name)) {
        struct maker *maker = container_of(node, struct maker, node);

        if (memcmp(&maker->name, &name, sizeof name) == 0)
            return maker;
    }
    return NULL;
}

static struct maker *open_maker(struct store *store, struct maker_name name)
{
    struct maker *maker = find_maker(store, name);

    if (maker)
        return maker;
    maker = calloc(1, sizeof *maker);
    if (!maker)
        return NULL;
    maker->name = name;
    list_init(&maker->shelves);
    list_init(&maker->in_revoked);
    table_insert(&store->makers, &maker->node, table_hash(&store->makers, &name, sizeof name));
    return maker;
}

static void close_maker(struct store *store, struct maker *maker)
{
    if (!maker || maker->labels || !list_empty(&maker->shelves))
        return;
    if (is_revoked(maker))
        list_remove(&maker->in_revoked);
    else
        table_remove(&store->makers, &maker->node);
    free(maker);
}

static void close_makers(struct store *store, struct maker *maker, struct maker *peer)
{
    if (maker != peer)
        close_maker(store, maker);
    close_maker(store, peer);
}

static struct key_group *find_shelf(const struct store *store, const struct key_label *label)
{
    if (store->last_used && memcmp(&store->last_used->label, label, sizeof *label) == 0)
        return store->last_used;
    table_for_each_match(node, &store->shelves, table_hash(&store->shelves, label, sizeof *label)) {
        struct key_group *shelf = container_of(node, struct key_group, node);

        if (memcmp(&shelf->label, label, sizeof *label) == 0 && !is_revoked(shelf->peer))
            return shelf;
    }
    return NULL;
}

static struct key_group *new_shelf(struct store *store, const struct key_label *label)
{
    struct maker *maker = open_maker(store, maker_name(label->peer, label->maker));
    struct maker *peer = open_maker(store, maker_name(label->peer, MADE_BY_PEER));
    struct key_group *shelf = maker && peer ? malloc(sizeof *shelf) : NULL;
    if (!shelf) {
        close_makers(store, maker, peer);
        return NULL;
    }
    *shelf = (struct key_group){.label = *label, .maker = maker, .peer = peer};
    list_init(&shelf->keys);
    list_append(&peer->shelves, &shelf->in_peer);
    table_insert(&store->shelves, &shelf->node, table_hash(&store->shelves, label, sizeof *label));
    maker->labels++;
    return shelf;
}

static void close_shelf(struct store *store, struct key_group *shelf)
{
    if (!list_empty(&shelf->keys))
        return;
    if (store->last_used == shelf)
        store->last_used = NULL;
    table_remove(&store->shelves, &shelf->node);
    list_remove(&shelf->in_peer);
    shelf->maker->labels--;
    close_makers(store, shelf->maker, shelf->peer);
    free(shelf);
}

/* `shelf` is the label's, or NULL if it has none yet. */
static enum store_status check_limits(const struct store *store, const struct key_label *label,
                                      const struct key_group *shelf, struct store_limits limits)
{
    const struct maker *maker =
        shelf ? shelf->maker : find_maker(store, maker_name(label->peer, label->maker));
    size_t eighth = (limits.total + 4) / 8;
    bool by_peer = label->maker == MADE_BY_PEER;

    if (store->expiries.count >= limits.total ||
        (by_peer && store->keys_of_peers >= limits.total - eighth) ||
        (label->unlisted && store->unlisted_keys >= limits.total - 2 * eighth))
        return STORE_FULL;
    if ((maker ? maker->keys : 0) >= limits.of_maker ||
        (by_peer && !shelf && maker && maker->labels >= MAX_LABELS_PER_PEER))
        return STORE_OVER_QUOTA;
    return STORE_OK;
}

enum store_status store_admits(const struct store *store, const struct key_label *label,
                               struct store_limits limits)
{
    return check_limits(store, label, find_shelf(store, label), limits);
}

/* `change` is 1 or -1. */
static void count_key(struct store *store, const struct key_group *shelf, int change)
{
    shelf->maker->keys += (size_t)change;
    shelf->peer->shared_keys += (size_t)change;
    if (shelf->label.maker == MADE_BY_PEER)
        store->keys_of_peers += (size_t)change;
    if (shelf->label.unlisted)
        store->unlisted_keys += (size_t)change;
    if (is_revoked(shelf->peer))
        store->revoked_keys += (size_t)change;
}

enum store_status store_add(struct store *store, struct key_entry **entry,
                            const uint8_t id[LINK_ID_BYTES], const struct key_label *label,
                            uint64_t expiry, struct store_limits limits)
{
    struct key_group *shelf = find_shelf(store, label);
    enum store_status status = check_limits(store, label, shelf, limits);

    if (status != STORE_OK)
        return status;
    if (!shelf)
        shelf = new_shelf(store, label);
    if (!shelf)
        return STORE_NO_MEMORY;

    struct key_entry *added = secret_alloc(sizeof *added);
    if (!added || !deadlines_add(&store->expiries, &added->expiry, expiry)) {
        secret_free(added, sizeof *added);
        close_shelf(store, shelf);
        return STORE_NO_MEMORY;
    }

    uint64_t hash = id_hash(store, id);
    memcpy(added->id, id, LINK_ID_BYTES);
    added->label = &shelf->label;
    table_insert(&store->keys[table_for(hash)], &added->by_id, hash);
    list_append(&shelf->keys, &added->in_label);
    count_key(store, shelf, 1);
    store->last_used = shelf;
    *entry = added;
    return STORE_OK;
}

struct key_entry *store_find(const struct store *store, const uint8_t id[LINK_ID_BYTES],
                             const char *service, uint64_t now)
{
    uint64_t hash = id_hash(store, id);

    table_for_each_match(node, &store->keys[table_for(hash)], hash) {
        struct key_entry *entry = container_of(node, struct key_entry, by_id);

        if (memcmp(entry->id, id, LINK_ID_BYTES) == 0 && now < entry->expiry.time &&
            !is_revoked(shelf_of(entry)->peer) && strcmp(entry->label->service, service) == 0)
            return entry;
    }
    return NULL;
}

void store_erase(struct store *store, struct key_entry *entry)
{
    struct key_group *shelf = shelf_of(entry);

    table_remove(&store->keys[table_for(entry->by_id.hash)], &entry->by_id);
    deadlines_remove(&store->expiries, &entry->expiry);
    list_remove(&entry->in_label);
    secret_free(entry, sizeof *entry);
    count_key(store, shelf, -1);
    close_shelf(store, shelf);
}

void store_revoke(struct store *store, const char *name)
{
    struct maker *peer = find_maker(store, maker_name(name, MADE_BY_PEER));

    if (!peer)
        return;
    table_remove(&store->makers, &peer->node);
    list_append(&store->revoked, &peer->in_revoked);
    store->revoked_keys += peer->shared_keys;
    store->last_used = NULL;
}

/* A key that is revoked or has expired, or NULL. */
static struct key_entry *next_to_erase(const struct store *store, uint64_t now)
{
    if (list_empty(&store->revoked)) {
        struct deadline *due = deadlines_due(&store->expiries, now);

        return due ? container_of(due, struct key_entry, expiry) : NULL;
    }

    /* A peer goes with its last shelf, and a shelf with its last key. The newest key tends to be a
     * leaf of the heap of expiries, which is the cheapest to remove. */
    const struct maker *peer = container_of(store->revoked.next, struct maker, in_revoked);
    const struct key_group *shelf = container_of(peer->shelves.next, struct key_group, in_peer);
    return container_of(shelf->keys.previous, struct key_entry, in_label);
}

void store_sweep(struct store *store, uint64_t now)
{
    struct key_entry *entry;

    for (int i = 0; i < ERASURES_PER_SWEEP && (entry = next_to_erase(store, now)); i++)
        store_erase(store, entry);
}

uint64_t store_next_sweep(const struct store *store)
{
    return store->revoked_keys ? 0 : deadlines_next(&store->expiries);
}

size_t store_count(const struct store *store)
{
    return store->expiries.count - store->revoked_keys;
}

void store_init(struct store *store)
{
    *store = (struct store){0};
    for (size_t i = 0; i < KEY_TABLES; i++)
        table_init(&store->keys[i]);
    table_init(&store->shelves);
    table_init(&store->makers);
    list_init(&store->revoked);
}

void store_free(struct store *store)
{
    while (store->expiries.count) {
        struct deadline *leaf = store->expiries.heap[store->expiries.count - 1];

        store_erase(store, container_of(leaf, struct key_entry, expiry));
    }
    deadlines_free(&store->expiries);
    for (size_t i = 0; i < KEY_TABLES; i++)
        table_free(&store->keys[i]);
    table_free(&store->shelves);
    table_free(&store->makers);
}
