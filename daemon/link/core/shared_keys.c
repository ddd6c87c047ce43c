#include "daemon/link/core/shared_keys.h"

#include <string.h>

#include "daemon/link/core/coalesce.h"
#include "daemon/link/core/mesh.h"

static void describe_origin(struct key_origin *origin, struct mesh *mesh,
                            const struct ake_result *secret, const char *service, uint32_t maker)
{
    key_origin_init(origin, secret, service, maker);
    origin->unlisted = maker == MADE_BY_PEER && !mesh->callbacks->is_listed(mesh->data, service);
}

enum key_store_status shared_keys_check_room(struct mesh *mesh, const struct ake_result *secret,
                                             const char *service, const char *label, size_t count,
                                             uint32_t maker, size_t quota)
{
    struct key_origin origin;

    describe_origin(&origin, mesh, secret, service, maker);
    return key_store_admits(&mesh->store, &origin, label, count,
                            (struct key_limits){mesh->limits.keys, quota});
}

enum key_store_status shared_keys_derive(struct mesh *mesh, uint8_t *ids, size_t *stored,
                                         const struct ake_result *secret,
                                         const struct key_offer *offer, uint32_t maker,
                                         size_t quota)
{
    const uint8_t *creator =
        maker == MADE_BY_PEER ? secret->peer_fingerprint : secret->own_fingerprint;
    uint64_t expiry = mesh_now(mesh) + offer->ttl;
    struct key_origin origin;

    describe_origin(&origin, mesh, secret, offer->service, maker);
    for (*stored = 0; *stored < offer->count; ++*stored) {
        uint8_t *id = ids + *stored * LINK_ID_BYTES;
        struct key_entry *entry;

        link_derive_id(id, secret->master, creator, offer->number + *stored);

        enum key_store_status status =
            key_store_add(&mesh->store, &entry, id, &origin, offer->label, expiry,
                          (struct key_limits){mesh->limits.keys, quota});
        if (status != KEY_STORE_OK)
            return status;
        entry->length = offer->length;
        link_derive_labelled_key(entry->key, entry->length, secret->master, offer->service, id,
                                 offer->label);
    }
    return KEY_STORE_OK;
}

size_t shared_keys_get(struct mesh *mesh, struct key_view *keys, const uint8_t *ids, size_t count,
                       const char *service)
{
    uint64_t now = mesh_now(mesh);

    for (size_t i = 0; i < count; i++) {
        const struct key_entry *entry =
            key_store_find(&mesh->store, ids + i * LINK_ID_BYTES, service, now);

        if (!entry)
            return i;
        keys[i] = (struct key_view){entry->id,
                                    entry->key,
                                    entry->length,
                                    entry->origin,
                                    entry->expiry.time - now,
                                    key_store_label(entry)};
    }
    return count;
}

void shared_keys_release(struct mesh *mesh, const uint8_t *ids, size_t count, const char *service)
{
    uint64_t now = mesh_now(mesh);
    struct remote_peer *remote = NULL;

    for (size_t i = 0; i < count; i++) {
        struct key_entry *entry =
            key_store_find(&mesh->store, ids + i * LINK_ID_BYTES, service, now);

        if (!entry)
            continue;
        if (!remote || strcmp(remote->name, entry->origin->peer) != 0)
            remote = remote_peer_find(mesh, entry->origin->peer);
        if (remote)
            coalesce_release(remote->link, entry->id, service);
        key_store_erase(&mesh->store, entry);
    }
}

void shared_keys_erase(struct mesh *mesh, const uint8_t *ids, size_t count, const char *service)
{
    uint64_t now = mesh_now(mesh);

    for (size_t i = 0; i < count; i++) {
        struct key_entry *entry =
            key_store_find(&mesh->store, ids + i * LINK_ID_BYTES, service, now);

        if (entry)
            key_store_erase(&mesh->store, entry);
    }
}

void shared_keys_on_release(struct remote_peer *remote, const uint8_t *ids, size_t count,
                            const char *service)
{
    struct mesh *mesh = remote->mesh;
    uint64_t now = mesh_now(mesh);

    for (size_t i = 0; i < count; i++) {
        struct key_entry *entry =
            key_store_find(&mesh->store, ids + i * LINK_ID_BYTES, service, now);

        if (entry && strcmp(entry->origin->peer, remote->name) == 0)
            key_store_erase(&mesh->store, entry);
    }
}
