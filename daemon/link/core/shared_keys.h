/* Keys by id, of which this daemon and one peer each hold a copy: deriving, getting, releasing. */
#ifndef ISOKEX_LINK_CORE_SHARED_KEYS_H
#define ISOKEX_LINK_CORE_SHARED_KEYS_H

#include "daemon/link/core/key_store.h"

struct mesh;
struct remote_peer;

/* A key as its user sees it. The pointers are valid until the next call into the mesh. */
struct key_view {
    const uint8_t *id, *key;
    size_t length;
    const struct key_origin *origin;
    uint64_t expires_in;
    const char *label; /* "" if it has none. */
};

/* What both ends need to know, besides a secret, to derive and keep some keys that are alike. */
struct key_offer {
    uint64_t number; /* That of the first key. The others have the next numbers. 0 for no offer. */
    size_t count;
    char service[NAME_MAX_LENGTH + 1];
    size_t length;
    uint64_t ttl;
    char label[KEY_LABEL_MAX_BYTES + 1];
};

/* Below, `ids` holds ids of LINK_ID_BYTES, end to end. */

/* ---- Requests of local users ---- */

/* Stops at the first id for which the service has no live key. Returns how many it found. */
size_t shared_keys_get(struct mesh *mesh, struct key_view *keys, const uint8_t *ids, size_t count,
                       const char *service);

/* Erases each key here, and at its peer if that link is up. An unknown id is ignored. */
void shared_keys_release(struct mesh *mesh, const uint8_t *ids, size_t count, const char *service);

/* Erases each key here, and leaves the peer's copy. An unknown id is ignored. */
void shared_keys_erase(struct mesh *mesh, const uint8_t *ids, size_t count, const char *service);

/* ---- For the rest of this folder ---- */

/* Derives the offered keys and their ids from the secret, and stores the keys, until one fails.
 * *stored says how many came before that. They are charged to `maker`, a uid or MADE_BY_PEER, who
 * may hold `quota` keys. */
enum key_store_status shared_keys_derive(struct mesh *mesh, uint8_t *ids, size_t *stored,
                                         const struct ake_result *secret,
                                         const struct key_offer *offer, uint32_t maker,
                                         size_t quota);

/* What shared_keys_derive would return for `count` keys, unless memory ran out. */
enum key_store_status shared_keys_check_room(struct mesh *mesh, const struct ake_result *secret,
                                             const char *service, const char *label, size_t count,
                                             uint32_t maker, size_t quota);

/* The peer has released these keys. Only those that are shared with that peer are erased. */
void shared_keys_on_release(struct remote_peer *remote, const uint8_t *ids, size_t count,
                            const char *service);

#endif
