/* What the handlers of keys by id and of watches share. */
#ifndef ISOKEX_API_KEYS_H
#define ISOKEX_API_KEYS_H

#include "daemon/link/core/shared_keys.h"
#include "daemon/link/service.h"
#include "daemon/link/world.h"

/* The policy comes first, so that an outsider does not learn which peers there are. On success the
 * service's name is valid, and access->peer is a peer's. */
bool admit_with_peer(struct host *host, struct access *access, struct error *error);

/* 0 is the default. */
bool read_length(size_t *length, uint32_t asked, struct error *error);

/* The message points into this and into the view. */
struct key_message {
    Isokex__Key key;
    struct ake_result proof;
    struct suite_name suite;
};

/* Every key that the links hand out passes here, and so through handover_key. */
bool grant_key(struct key_message *message, struct host *host, const struct request *request,
               const char *action, const struct key_view *view, struct error *error);

#endif
