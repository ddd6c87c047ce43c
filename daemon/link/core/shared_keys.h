/* The keys by id that this daemon shares with its peers. */
#ifndef ISOKEX_LINK_CORE_SHARED_KEYS_H
#define ISOKEX_LINK_CORE_SHARED_KEYS_H

#include "daemon/link/core/key_store.h"

struct mesh;

/* A key as its user sees it. Valid during the call that receives it. */
struct key_view {
    const uint8_t *id, *key;
    size_t length;
    const struct key_label *label;
    uint64_t expires_in;
};

bool shared_keys_get(struct mesh *mesh, struct key_view *key, const uint8_t *id,
                     const char *service);

/* Erases the key here, and at the peer if its link is up. */
void shared_keys_release(struct mesh *mesh, const uint8_t *id, const char *service);

#endif
