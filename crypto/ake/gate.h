/* The gate: what a responder learns from a first message for the price of hashes alone.
 *
 * After hello_read, choose the identity and the peer for handshake_respond by the flow:
 *     fsxy, bcnp   gate_scan over the gates of the pairings of every identity in hello.suite
 *     optls        the identity in hello.suite for which hello_is_for holds
 *     sigma-i      the older identity in hello.suite
 * With no match, call gate_refuse. */
#ifndef ISOKEX_AKE_GATE_H
#define ISOKEX_AKE_GATE_H

#include "crypto/ake/result.h"

#define GATE_MAC_BYTES 16

/* A plain value without secrets. */
struct hello {
    struct suite suite;
    uint8_t body_hash[HASH_BYTES];
    uint8_t mac[GATE_MAC_BYTES];
};

/* Checks a first message's header and length against the flow that the responder expects. */
bool hello_read(struct hello *hello, enum flow flow, const uint8_t context[CONTEXT_BYTES],
                struct span message, struct fault *fault);

/* Whether the gate names the initiator, as in fsxy and bcnp. */
bool flow_scans_peers(enum flow flow);

/* Whether a stranger can pass the gate. */
bool gate_is_open(enum flow flow, struct suite suite);

/* The index of the first of `count` gates, `stride` bytes apart, that admits the message, or else
 * `count`. A gate is a copy of pairing.gate, and costs about 0.4 microseconds. Touches only its
 * arguments, so any thread may run it on a snapshot. */
size_t gate_scan(const struct hello *hello, const uint8_t *gates, size_t stride, size_t count);

/* Whether an optls message is addressed to this identity. */
bool hello_is_for(const struct hello *hello, const struct identity *identity);

/* Sets FAULT_GATE, with the list of its possible causes. Returns false. */
bool gate_refuse(struct fault *fault);

#endif
