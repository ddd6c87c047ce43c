/* Runs one handshake on the pool, for a relay or a link: the choice of identity and card, the
 * gate scan, the replay cache, the stock of one-time keys, the deadline, and the last look at
 * revocation before a key is released. Loop thread only.
 */
#ifndef ISOKEX_EXCHANGE_EXCHANGE_H
#define ISOKEX_EXCHANGE_EXCHANGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crypto/ake/result.h"
#include "daemon/util/error.h"
#include "proto/isokex.pb-c.h"

struct daemon;
struct exchange;
struct exchanges;

/* Valid during the call that receives it. */
struct exchange_result {
    const struct ake_result *ake; /* The master secret, and what was proven. */
    const uint8_t *last_message;  /* The initiator's M3, still to be sent; else NULL. */
    size_t last_message_size;
};

/* Never called from inside exchange_start or exchange_receive. A handshake ends with
 * `established` or `failed`, and is gone by then. */
struct exchange_events {
    /* M1 or M2. The handshake now waits for exchange_receive. May call exchange_cancel. */
    void (*send)(void *owner, const uint8_t *message, size_t size);
    void (*established)(void *owner, const struct exchange_result *result);
    void (*failed)(void *owner, Isokex__Error__Code code, const char *reason);

    /* Optional. Asked once the suite and peer are chosen, before any public-key work. `peer` is
     * NULL for an optls or sigma-i responder. A refusal fills in the error, and `failed` follows.
     * It must not cancel the exchange. */
    bool (*allows)(void *owner, const char *peer, bool insecure, struct error *error);
};

/* Copied by exchange_start, but for `events`. */
struct exchange_options {
    bool initiator;
    enum flow flow;
    const char *peer_name; /* For a responder, NULL means any peer. */
    enum purpose purpose;
    const char *service;
    const uint8_t *context;
    size_t context_size;
    uint32_t key_length; /* The peer must not ask for another. 0 for a link. */
    uint32_t timeout_ms; /* Shortens its life, unless 0. */

    /* Whose turn it takes: the uid of the local user who asked, or else POOL_USER_NETWORK. That
     * stands for the peer from when we name it, or its first message shows the pair secret. */
    uint32_t user;

    /* Inside an authenticated link, which bounds their number. It waits its turn, but takes no
     * seat and never fails as busy, since that would end the link. */
    bool on_link;
    const struct exchange_events *events;
    void *owner;
};

/* NULL only if out of memory; every other refusal arrives by `failed`. */
struct exchange *exchange_start(struct daemon *daemon, const struct exchange_options *options);

/* What a responder asks of its peer_name, which may be NULL. */
bool exchange_peer_exists(const struct daemon *daemon, const char *name, struct error *error);

/* Copies the message. One that comes out of turn fails the handshake. */
void exchange_receive(struct exchange *exchange, const uint8_t *message, size_t size);

/* Wipes and frees it, with no event. NULL is fine. */
void exchange_cancel(struct exchange *exchange);

/* Whether an open handshake needs this identity. Linear in their number. NULL is fine. */
bool exchanges_use_identity(const struct exchanges *all, const uint8_t *fingerprint);

/* Sets daemon->exchanges. False if out of memory. */
bool exchanges_start(struct daemon *daemon);

/* Needs every exchange to have ended. The loop frees the rest. NULL is fine. */
void exchanges_stop(struct exchanges *all);

struct exchange_load {
    size_t open, stocked_keys;
};

struct exchange_load exchanges_load(const struct exchanges *all);

#endif
