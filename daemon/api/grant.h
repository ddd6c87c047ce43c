/* The one way by which a key reaches a client, whether a handshake or a link agreed it. */
#ifndef ISOKEX_API_GRANT_H
#define ISOKEX_API_GRANT_H

#include "daemon/api/api.h"
#include "daemon/link/core/shared_keys.h"
#include "daemon/trust/policy.h"
#include "proto/frame.h"

/* A key's message, and what it points into. Wipe it if `bytes` was used. */
struct key_message {
    Isokex__Key key;
    struct suite_name suite;
    struct ake_result proof;      /* For a key from a link. */
    uint8_t bytes[KEY_MAX_BYTES]; /* For a key from a handshake. */
};

/* A batch's message, and what it points into. It holds no copy of a secret. */
struct batch_message {
    Isokex__Keys keys;
    Isokex__KeyRun runs[MAX_BATCH_KEYS], *run_pointers[MAX_BATCH_KEYS];
    struct key_message common[MAX_BATCH_KEYS];
    ProtobufCBinaryData ids[MAX_BATCH_KEYS], secrets[MAX_BATCH_KEYS];
};

/* Checks the length that a client asked for. 0 is the default. */
bool grant_read_length(size_t *length, uint32_t asked, struct error *error);

/* For the start of work with a named peer. The policy comes first, so that an outsider does not
 * learn which peers there are. On success access->service is a valid name, and access->peer is
 * that of a peer that is known or may be met. */
bool grant_admit_with_peer(struct host *host, struct access *access, struct error *error);

/* Both check policy_grant, and then fill in the message. It also points into `result` or `view`.
 * `access` gives the action and the caller, and for the first the service. */
bool grant_handshake_key(struct key_message *message, struct host *host, struct access access,
                         size_t length, const struct ake_result *result, struct error *error);
bool grant_link_key(struct key_message *message, struct host *host, struct access access,
                    const struct key_view *view, struct error *error);

/* grant_link_key for 1 to MAX_BATCH_KEYS keys. It grants all of them, or else none, and then sets
 * *refused to the index of the first that the policy refuses, or to `count` if the message would
 * not fit a frame. `message` is NULL if the keys will not be sent. */
bool grant_link_keys(struct batch_message *message, size_t *refused, struct host *host,
                     struct access access, const struct key_view *views, size_t count,
                     struct error *error);

#endif
