/* Answers the peer's Offers and Probes: the far end of the peer's `new` and `ping`. */
#ifndef ISOKEX_LINK_CORE_OFFERS_H
#define ISOKEX_LINK_CORE_OFFERS_H

#include "daemon/link/core/link_handshake.h"
#include "daemon/link/core/shared_keys.h"

/* What to do with the peer's next fresh_initiator record. */
enum fresh_expectation {
    FRESH_PASS_ON, /* Give it to the running handshake. */
    FRESH_START,   /* It is M1, and starts the handshake. */
    FRESH_DROP,    /* It is an M1 that the peer sent before our refusal reached it. */
};

/* The fresh key that the peer has offered. It may have one such offer open at a time. */
struct fresh_offer {
    struct key_offer offer;
    struct link_handshake handshake;
    enum fresh_expectation next_message;
    uint64_t respond_at; /* The earliest time for the handshake. */
};

void offers_init(struct link *link);

/* Returns false if the record breaks the protocol. */
bool offers_on_offer(struct link *link, const Isokex__Link__Offer *record);
void offers_on_fresh_message(struct link *link, const uint8_t *message, size_t size);
void offers_on_probe(struct link *link, const Isokex__Link__Probe *probe);

#endif
