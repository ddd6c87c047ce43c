/* Runs one handshake on the pool, for a relay or a link: the choice of identity and card, the
 * gate scan, the replay cache, the stock of one-time keys, the deadline, and the last look at
 * revocation before a key is released. Loop thread only.
 */
#ifndef ISOKEX_DAEMON_HANDSHAKE_H
#define ISOKEX_DAEMON_HANDSHAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crypto/ake/ake.h"
#include "proto/isokex.pb-c.h"

struct daemon;
struct handshake;
struct identity;
struct peer;

/* Valid during the call that receives it. */
struct handshake_result {
    const struct ake_result *ake; /* The master secret, and what was proven. */
    struct identity *identity;
    struct peer *peer;           /* NULL for an optls responder. */
    const uint8_t *last_message; /* The initiator's M3, still to be sent; else NULL. */
    size_t last_message_size;
};

/* Never called from inside handshake_start or handshake_receive. A handshake ends with
 * `established` or `failed`, and is gone by then. */
struct handshake_events {
    /* M1 or M2. The handshake now waits for handshake_receive. May call handshake_cancel. */
    void (*send)(void *owner, const uint8_t *message, size_t size);
    void (*established)(void *owner, const struct handshake_result *result);
    void (*failed)(void *owner, Isokex__Error__Code code, const char *reason);

    /* Optional. Asked once the peer is known, and again before the key is released, since the
     * policy may have been reloaded. `peer` is NULL for an optls responder. */
    bool (*allows)(void *owner, const struct peer *peer, bool insecure);
};

/* Copied by handshake_start, but for `events`. */
struct handshake_options {
    bool initiator;
    enum ake_flow flow;
    const char *peer_name; /* For a responder, NULL means any peer. */
    const char *purpose, *service;
    const uint8_t *context;
    size_t context_size;
    uint32_t user; /* Whose turn and quota it takes: a uid or POOL_USER_NETWORK. */
    bool renewal;  /* On a link that is already authenticated: never `busy`. */
    const struct handshake_events *events;
    void *owner;
};

/* NULL only if out of memory; every other refusal arrives by `failed`. */
struct handshake *handshake_start(struct daemon *daemon, const struct handshake_options *options);

/* Copies the message. One that comes out of turn fails the handshake. */
void handshake_receive(struct handshake *handshake, const uint8_t *message, size_t size);

/* Wipes and frees it, with no event. NULL is fine. */
void handshake_cancel(struct handshake *handshake);

#endif
