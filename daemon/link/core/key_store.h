/* The keys by id that this daemon can serve, in secret memory. Each costs its struct key_entry
 * and a few pointers; what keys have in common is kept once, in a label. */
#ifndef ISOKEX_LINK_CORE_KEY_STORE_H
#define ISOKEX_LINK_CORE_KEY_STORE_H

#include "crypto/ake/link_keys.h"
#include "crypto/ake/result.h"
#include "daemon/link/core/deadlines.h"
#include "daemon/util/list.h"
#include "daemon/util/table.h"

/* In place of a uid: the peer made the key, and pays for it. */
#define MADE_BY_PEER UINT32_MAX

/* A peer chooses the service's name, so it could otherwise make a label for every key. */
#define MAX_LABELS_PER_PEER 4096

/* Has no padding, and its names are padded with zeros: it is hashed and compared as bytes. */
struct key_label {
    char peer[NAME_MAX_LENGTH + 1], service[NAME_MAX_LENGTH + 1];
    uint8_t peer_fingerprint[FINGERPRINT_BYTES], own_fingerprint[FINGERPRINT_BYTES];
    struct suite suite;
    enum standing secrecy, authentication;
    uint32_t maker;    /* A uid, or MADE_BY_PEER. */
    uint32_t unlisted; /* 1 if the peer made it in a service that had no section. */
};

void key_label_init(struct key_label *label, const struct ake_result *secret, const char *service,
                    uint32_t maker);

/* What the handshake behind a label proved. It has neither master nor session. */
void key_label_proof(struct ake_result *proof, const struct key_label *label);

struct key_entry {
    uint8_t id[LINK_ID_BYTES];
    uint8_t key[KEY_MAX_BYTES];
    size_t length;
    struct key_label *label;
    struct deadline expiry;
    struct table_node by_id;
    struct list in_label;
};

/* A table resizes in one step, which for a million keys would stall the loop. */
#define KEY_TABLES 64

struct store {
    struct table keys[KEY_TABLES], shelves, makers;
    struct deadlines expiries;   /* One for each key, revoked or not. */
    struct key_group *last_used; /* Keys come in runs with one label. */
    struct list revoked;         /* The peers whose keys are still to be wiped. */
    size_t revoked_keys, keys_of_peers, unlisted_keys;
};

/* Of the total, peers together may make seven eighths, and three quarters in unlisted services.
 * That leaves room for local users, and for the services that the owner has configured. */
struct store_limits {
    size_t total, of_maker;
};

enum store_status {
    STORE_OK,
    STORE_FULL,
    STORE_OVER_QUOTA,
    STORE_NO_MEMORY,
};

void store_init(struct store *store);
void store_free(struct store *store);

/* What store_add would say, memory permitting. */
enum store_status store_admits(const struct store *store, const struct key_label *label,
                               struct store_limits limits);

/* On success the caller fills in the new entry's key and length. */
enum store_status store_add(struct store *store, struct key_entry **entry,
                            const uint8_t id[LINK_ID_BYTES], const struct key_label *label,
                            uint64_t expiry, struct store_limits limits);

/* NULL alike for an unknown id, an expired or revoked key, and another service's key. */
struct key_entry *store_find(const struct store *store, const uint8_t id[LINK_ID_BYTES],
                             const char *service, uint64_t now);

void store_erase(struct store *store, struct key_entry *entry);

/* In constant time: no key shared with the named peer is found any more. store_sweep wipes them. */
void store_revoke(struct store *store, const char *name);

/* Erases a bounded number of revoked and expired keys. */
void store_sweep(struct store *store, uint64_t now);

/* When store_sweep next has work, or NEVER. */
uint64_t store_next_sweep(const struct store *store);

/* How many keys it holds, not counting revoked ones. */
size_t store_count(const struct store *store);

#endif
