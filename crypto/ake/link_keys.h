/* The keys of a link, which all follow from a handshake's master secret (docs/protocol.md). */
#ifndef ISOKEX_AKE_LINK_KEYS_H
#define ISOKEX_AKE_LINK_KEYS_H

#include "crypto/ake/card.h"

#define LINK_STREAM_KEY_BYTES 32
#define LINK_ID_BYTES 16
#define KEY_LABEL_MAX_BYTES 256

enum link_key_use {
    LINK_KEY_NEW,
    LINK_KEY_WATCH,
};

void link_derive_stream_keys(uint8_t initiator_to_responder[LINK_STREAM_KEY_BYTES],
                             uint8_t responder_to_initiator[LINK_STREAM_KEY_BYTES],
                             const uint8_t master[HASH_BYTES]);
void link_derive_id(uint8_t id[LINK_ID_BYTES], const uint8_t master[HASH_BYTES],
                    const uint8_t creator[FINGERPRINT_BYTES], uint64_t counter);

/* Needs a length of at most HASH_BYTES. */
void link_derive_key(uint8_t *key, size_t length, const uint8_t master[HASH_BYTES],
                     enum link_key_use use, const char *service, const uint8_t id[LINK_ID_BYTES]);

/* A key by id, bound to its user's label. With an empty label it equals link_derive_key's. */
void link_derive_labelled_key(uint8_t *key, size_t length, const uint8_t master[HASH_BYTES],
                              const char *service, const uint8_t id[LINK_ID_BYTES],
                              const char *label);

#endif
