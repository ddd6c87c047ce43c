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
    const struct key_label *label;
    uint64_t expires_in;
};

/* What both ends need to know, besides a secret, to derive and keep one key. */
struct key_offer {
    uint64_t number; /* That of its Offer record. 0 for no offer. */
    char service[NAME_MAX_LENGTH + 1];
    size_t length;
    uint64_t ttl;
};

/* ---- Requests of local users ---- */

/* Returns false if the service has no live key with this id. */
bool shared_keys_get(struct mesh *mesh, struct key_view *key, const uint8_t *id,
                     const char *service);

/* Erases the key here, and at the peer if its link is up. An unknown id is ignored. */
void shared_keys_release(struct mesh *mesh, const uint8_t *id, const char *service);

/* ---- For the rest of this folder ---- */

/* Derives the offered key and its id from the secret, and stores the key. It is charged to `maker`,
 * a uid or MADE_BY_PEER, who may hold `quota` keys. */
enum key_store_status shared_keys_derive(struct mesh *mesh, uint8_t id[LINK_ID_BYTES],
                                         const struct ake_result *secret,
                                         const struct key_offer *offer, uint32_t maker,
                                         size_t quota);

/* What shared_keys_derive would return, unless memory ran out. */
enum key_store_status shared_keys_check_room(struct mesh *mesh, const struct ake_result *secret,
                                             const char *service, uint32_t maker, size_t quota);

/* The peer has released a key. It is erased only if it is shared with that peer. */
void shared_keys_on_release(struct remote_peer *remote, const uint8_t *id, const char *service);

#endif
