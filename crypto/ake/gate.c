#include "crypto/ake/gate.h"

#include "crypto/suite/kem.h"

bool flow_scans_peers(enum flow flow)
{
    return flow_shape(flow)->to_initiator;
}

bool gate_is_open(enum flow flow, struct suite suite)
{
    return !flow_scans_peers(flow) || kem_of(suite, false).nike_part.id == 0;
}

bool gate_refuse(struct fault *fault)
{
    return fault_set(fault, FAULT_GATE,
                     "the sender is not a known peer, has a wrong card for this host, or uses "
                     "another service or context; or else the message was altered");
}

void gate_derive(uint8_t gate[GATE_BYTES], const struct pairing *pairing, struct span initiator,
                 struct span responder)
{
    static const uint8_t open_key[PAIR_SECRET_BYTES];

    HASH_F(gate, GATE_BYTES, SPAN(pairing != NULL ? pairing->secret : open_key, PAIR_SECRET_BYTES),
           "gate", initiator, responder);
}

static void hash_body(uint8_t hash[HASH_BYTES], const uint8_t *context, struct span bind,
                      struct span body)
{
    HASH_H(hash, HASH_BYTES, "body", SPAN(context, CONTEXT_BYTES), bind, body);
}

static void mac_of_hash(uint8_t mac[GATE_MAC_BYTES], const uint8_t *gate, const uint8_t *body_hash)
{
    HASH_F(mac, GATE_MAC_BYTES, SPAN(gate, GATE_BYTES), "mac", SPAN(body_hash, HASH_BYTES));
}

void gate_mac(uint8_t mac[GATE_MAC_BYTES], const uint8_t gate[GATE_BYTES],
              const uint8_t context[CONTEXT_BYTES], struct span bind, struct span body)
{
    uint8_t body_hash[HASH_BYTES];

    hash_body(body_hash, context, bind, body);
    mac_of_hash(mac, gate, body_hash);
}

static bool gate_admits(const struct hello *hello, const uint8_t *gate)
{
    uint8_t mac[GATE_MAC_BYTES];

    mac_of_hash(mac, gate, hello->body_hash);
    return tags_match(mac, hello->mac, sizeof mac);
}

size_t gate_scan(const struct hello *hello, const uint8_t *gates, size_t stride, size_t count)
{
    size_t index = 0;

    while (index < count && !gate_admits(hello, gates + index * stride))
        index++;
    return index;
}

bool hello_is_for(const struct hello *hello, const struct identity *identity)
{
    uint8_t gate[GATE_BYTES];

    gate_derive(gate, NULL, NO_SPAN, SPAN_OF(identity->card->fingerprint));
    return gate_admits(hello, gate);
}

bool hello_read(struct hello *hello, enum flow flow, const uint8_t context[CONTEXT_BYTES],
                struct span message, struct fault *fault)
{
    hello->suite.id = 0;
    if (!message_check(&hello->suite, message, flow, 1, fault))
        return false;
    message.size -= GATE_MAC_BYTES;
    hash_body(hello->body_hash, context, NO_SPAN, message);
    memcpy(hello->mac, message.bytes + message.size, GATE_MAC_BYTES);
    return true;
}

static const struct addressing blank_addressing = {.mark = {1, 7, 1, 0}};

_Static_assert(sizeof(struct addressing) + HEADER_BYTES + NONCE_BYTES + 2 * SUITE_MAX_SENT_BYTES +
                       GATE_MAC_BYTES <=
                   HANDSHAKE_MAX_MESSAGE_BYTES,
               "a first message with its addressing must be no longer than the longest message");

struct addressing addressing_of(const struct card *initiator, const struct card *responder)
{
    struct addressing addressing = blank_addressing;

    memcpy(addressing.initiator, initiator->fingerprint, sizeof addressing.initiator);
    memcpy(addressing.responder, responder->fingerprint, sizeof addressing.responder);
    return addressing;
}

void addressing_prepend(uint8_t *message, size_t *size, const struct addressing *addressing)
{
    memmove(message + sizeof *addressing, message, *size);
    memcpy(message, addressing, sizeof *addressing);
    *size += sizeof *addressing;
}

bool addressing_take(struct addressing *addressing, struct span *message)
{
    if (message->size < sizeof *addressing ||
        memcmp(message->bytes, blank_addressing.mark, sizeof addressing->mark) != 0)
        return false;
    memcpy(addressing, span_take(message, sizeof *addressing).bytes, sizeof *addressing);
    return true;
}
