/* What a handshake or nike establishes, and the keys that follow from it. */
#ifndef ISOKEX_AKE_RESULT_H
#define ISOKEX_AKE_RESULT_H

#include "crypto/ake/identity.h"

#define CONTEXT_BYTES HASH_BYTES
#define SESSION_BYTES 32
#define KEY_MIN_BYTES 16
#define KEY_DEFAULT_BYTES 32
#define KEY_MAX_BYTES 64
#define LINK_STREAM_KEY_BYTES 32
#define LINK_ID_BYTES 16

/* A handshake's value is its id on the wire. */
enum flow {
    FLOW_FSXY = 1,
    FLOW_BCNP = 2,
    FLOW_OPTLS = 3,
    FLOW_SIGMA_I = 4,
    FLOW_NIKE = 5, /* Names a result only: it has no messages. */
};

const char *flow_name(enum flow flow);

/* Set by the daemon, never by a client. */
enum purpose {
    PURPOSE_RELAY,
    PURPOSE_LINK,
    PURPOSE_NIKE,
};

/* context = H("context"; purpose, service, application) */
void context_hash(uint8_t context[CONTEXT_BYTES], enum purpose purpose, const char *service,
                  struct span application);

/* A plain value. Wipe it after use. */
struct ake_result {
    uint8_t master[HASH_BYTES];     /* Secret. */
    uint8_t session[SESSION_BYTES]; /* Public, and equal at both ends. */
    enum flow flow;
    struct suite suite; /* In nike, the effective one. */
    bool insecure;
    bool forward_secrecy;
    bool peer_proven; /* False for an optls responder: the peer's fields are then empty. */
    bool self_proven; /* False for an optls initiator. */
    enum standing secrecy;
    enum standing authentication; /* Of the peer. In sigma-i, the weaker of the two signatures. */
    char peer_name[NAME_MAX_LENGTH + 1];
    uint8_t peer_fingerprint[FINGERPRINT_BYTES], own_fingerprint[FINGERPRINT_BYTES];
};

/* Needs a length from KEY_MIN_BYTES to KEY_MAX_BYTES, as link_derive_key does. */
void ake_result_key(uint8_t *key, size_t length, const struct ake_result *result);

/* The static key: only hashes. Fails in a suite with neither X25519 nor CSIDH.
 * The insecure rule applies to suite_nike_part of the card's suite. */
bool nike_derive(struct ake_result *result, const struct identity *identity,
                 const struct card *peer, const struct pairing *pairing,
                 const uint8_t context[CONTEXT_BYTES], struct fault *fault);

enum link_key_use {
    LINK_KEY_NEW,
    LINK_KEY_WATCH,
};

void link_derive_stream_keys(uint8_t initiator_to_responder[LINK_STREAM_KEY_BYTES],
                             uint8_t responder_to_initiator[LINK_STREAM_KEY_BYTES],
                             const uint8_t master[HASH_BYTES]);
void link_derive_id(uint8_t id[LINK_ID_BYTES], const uint8_t master[HASH_BYTES],
                    const uint8_t creator[FINGERPRINT_BYTES], uint64_t counter);
void link_derive_key(uint8_t *key, size_t length, const uint8_t master[HASH_BYTES],
                     enum link_key_use use, const char *service, const uint8_t id[LINK_ID_BYTES]);

#endif
