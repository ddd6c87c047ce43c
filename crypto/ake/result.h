/* What a handshake or nike establishes, and the keys that follow from it. */
#ifndef ISOKEX_AKE_RESULT_H
#define ISOKEX_AKE_RESULT_H

#include "crypto/ake/flow_shape.h"
#include "crypto/ake/pairing.h"

#define CONTEXT_BYTES HASH_BYTES
#define SESSION_BYTES 32
#define KEY_MIN_BYTES 16
#define KEY_DEFAULT_BYTES 32
#define KEY_MAX_BYTES 64

/* What a key is for. The daemon sets this, so a client cannot get the keys of a link. */
enum purpose {
    PURPOSE_RELAY,
    PURPOSE_LINK,
    PURPOSE_NIKE,
    PURPOSE_SEAL,
};

/* context = H("context"; purpose, service, application) */
void context_hash(uint8_t context[CONTEXT_BYTES], enum purpose purpose, const char *service,
                  struct span application);

/* A plain value. Wipe it after use. */
struct ake_result {
    uint8_t master[HASH_BYTES];     /* Secret. */
    uint8_t session[SESSION_BYTES]; /* Public, and equal at both ends. */
    enum flow flow;
    struct suite suite; /* In nike, only the components that take part. */
    bool insecure;
    bool forward_secrecy;
    bool peer_proven; /* False for an optls responder: the peer's fields are then empty. */
    bool self_proven; /* False for an optls initiator. */
    enum standing secrecy;
    enum standing authentication; /* Of the peer. In sigma-i, the weaker of the two signatures. */
    char peer_name[NAME_MAX_LENGTH + 1];
    uint8_t peer_fingerprint[FINGERPRINT_BYTES], own_fingerprint[FINGERPRINT_BYTES];
};

/* Fills in all that follows from the flow and the cards, given result->master. The peer may be
 * NULL. */
void result_describe(struct ake_result *result, enum flow flow, bool initiating,
                     const struct card *own, const struct card *peer);

/* Needs a length from KEY_MIN_BYTES to KEY_MAX_BYTES. */
void ake_result_key(uint8_t *key, size_t length, const struct ake_result *result);

/* The key that needs no messages. It costs only hashes, and fails if the suite has no component
 * that does Diffie-Hellman. Only such components count in the result's suite and standing. */
bool nike_derive(struct ake_result *result, const struct identity *identity,
                 const struct card *peer, const struct pairing *pairing,
                 const uint8_t context[CONTEXT_BYTES], struct fault *fault);

#endif
