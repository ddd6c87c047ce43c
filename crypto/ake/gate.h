/* The gate: a key for the MAC that ends every handshake message. It lets a responder find out who
 * sent a first message, and refuse unknown senders, before it does any public-key work.
 *
 * After hello_read, choose the identity and the peer for handshake_respond by the flow:
 *     fsxy, bcnp   gate_scan over the gates of the pairings of every identity in hello.suite
 *     optls        the identity in hello.suite for which hello_is_for holds
 *     sigma-i      the older identity in hello.suite
 * With no match, call gate_refuse. */
#ifndef ISOKEX_AKE_GATE_H
#define ISOKEX_AKE_GATE_H

#include "crypto/ake/message.h"
#include "crypto/ake/result.h"

/* gate = F(pair secret, or 64 zeros without a pairing, "gate"; fpI, fpR) */
void gate_derive(uint8_t gate[GATE_BYTES], const struct pairing *pairing, struct span initiator,
                 struct span responder);

/* mac = F(gate, "mac"; H("body"; context, bind, body))[:16] */
void gate_mac(uint8_t mac[GATE_MAC_BYTES], const uint8_t gate[GATE_BYTES],
              const uint8_t context[CONTEXT_BYTES], struct span bind, struct span body);

/* What is needed of a first message to try gates on it. It holds no pointer and no secret. */
struct hello {
    struct suite suite;
    uint8_t body_hash[HASH_BYTES];
    uint8_t mac[GATE_MAC_BYTES];
};

/* Checks a first message's header and length against the flow that the responder expects. */
bool hello_read(struct hello *hello, enum flow flow, const uint8_t context[CONTEXT_BYTES],
                struct span message, struct fault *fault);

/* Whether each peer has its own gate, as in fsxy and bcnp, so that a responder must try them. */
bool flow_scans_peers(enum flow flow);

/* Whether the gate follows from public data, so that anyone can make a message that passes it. */
bool gate_is_open(enum flow flow, struct suite suite);

/* The index of the first of `count` gates, `stride` bytes apart, that admits the message, or else
 * `count`. A gate is a copy of pairing.gate, and costs about 0.4 microseconds. Touches only its
 * arguments, so any thread may run it on a snapshot. */
size_t gate_scan(const struct hello *hello, const uint8_t *gates, size_t stride, size_t count);

/* Whether an optls message is addressed to this identity. */
bool hello_is_for(const struct hello *hello, const struct identity *identity);

/* With the classical gate, the sender puts both ends' names in front of its first message, so the
 * responder tries one gate and not every peer's. Both enter the gate, so they need no MAC. */
struct addressing {
    uint8_t mark[4]; /* The start of a header, with an id that no flow has. */
    uint8_t initiator[FINGERPRINT_PREFIX_BYTES], responder[FINGERPRINT_PREFIX_BYTES];
};

struct addressing addressing_of(const struct card *initiator, const struct card *responder);

/* Needs a first message in a buffer of HANDSHAKE_MAX_MESSAGE_BYTES. */
void addressing_prepend(uint8_t *message, size_t *size, const struct addressing *addressing);

/* Takes it off the front of a first message. False, with the message as it was, if it has none. */
bool addressing_take(struct addressing *addressing, struct span *message);

/* Sets FAULT_GATE, with the list of its possible causes. Returns false. */
bool gate_refuse(struct fault *fault);

#endif
