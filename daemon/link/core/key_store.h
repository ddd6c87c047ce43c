/* The keys by id that this daemon can serve, in secret memory. Each costs its struct key_entry
 * and a few pointers; what keys have in common, their origin and their label, is kept once. */
#ifndef ISOKEX_LINK_CORE_KEY_STORE_H
#define ISOKEX_LINK_CORE_KEY_STORE_H

#include "common/list.h"
#include "crypto/ake/link_keys.h"
#include "daemon/link/core/deadlines.h"
#include "daemon/link/core/key_origin.h"
#include "daemon/util/table.h"

/* A peer chooses the service's name, so without a limit it could give each key its own origin. */
#define MAX_ORIGINS_PER_PEER 4096

/* Keys with one origin and one label share a copy of both, which takes about the memory of this
 * many keys. So it counts as that many more against every limit. An empty label is free. */
#define KEYS_PER_LABEL 4

struct key_entry {
    uint8_t id[LINK_ID_BYTES];
    uint8_t key[KEY_MAX_BYTES];
    size_t length;
    struct key_origin *origin;
    struct deadline expiry;
    struct table_node by_id;
    struct list in_group;
};

/* A table resizes in one step, which for a million keys would stall the event loop. So the keys are
 * spread over many tables. */
#define KEY_TABLES 64

struct key_store {
    struct table keys[KEY_TABLES], groups, accounts;
    struct deadlines expiries;   /* One for each key, revoked or not. */
    struct key_group *last_used; /* Saves a lookup, since keys come in runs with one origin. */
    struct list revoked;         /* The accounts of the peers whose keys are yet to be wiped. */
    size_t revoked_keys;
    size_t charged, charged_to_peers, charged_unlisted; /* Keys and labels, for the limits. */
};

/* How many keys the store may hold, and how many the new key's maker may. All peers together may
 * make seven eighths of the total, and only three quarters in services with no section in the
 * config. That leaves room for local users, and for the services that have one. */
struct key_limits {
    size_t total, of_maker;
};

enum key_store_status {
    KEY_STORE_OK,
    KEY_STORE_FULL,       /* A limit that follows from `total` is reached. */
    KEY_STORE_OVER_QUOTA, /* The maker has too many keys or origins. */
    KEY_STORE_NO_MEMORY,
};

void key_store_free(struct key_store *store);

/* What key_store_add would return for the last of `count` keys, unless memory ran out. */
enum key_store_status key_store_admits(const struct key_store *store,
                                       const struct key_origin *origin, const char *label,
                                       size_t count, struct key_limits limits);

/* On success the caller fills in the new entry's key and length. */
enum key_store_status key_store_add(struct key_store *store, struct key_entry **entry,
                                    const uint8_t id[LINK_ID_BYTES],
                                    const struct key_origin *origin, const char *label,
                                    uint64_t expiry, struct key_limits limits);

/* Returns NULL for an unknown id, and equally for an expired, revoked or other service's key. */
struct key_entry *key_store_find(const struct key_store *store, const uint8_t id[LINK_ID_BYTES],
                                 const char *service, uint64_t now);

/* "" for a key without one. */
const char *key_store_label(const struct key_entry *entry);

void key_store_erase(struct key_store *store, struct key_entry *entry);

/* Hides every key that is shared with this peer, in O(1) time. key_store_sweep wipes them later. */
void key_store_revoke(struct key_store *store, const char *name);

/* Whether any key is shared with this peer. */
bool key_store_has_peer(const struct key_store *store, const char *name);

/* Erases a bounded number of revoked and expired keys. */
void key_store_sweep(struct key_store *store, uint64_t now);

/* When key_store_sweep next has work, or NEVER. */
uint64_t key_store_next_sweep(const struct key_store *store);

/* How many keys it holds, not counting revoked ones. */
size_t key_store_count(const struct key_store *store);

#endif
