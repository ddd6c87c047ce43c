/* A message's envelope: the header in front, and the gate's MAC behind. */
#include "crypto/ake/flows.h"

#define VERSION 1

enum {
    AT_VERSION,
    AT_FLOW,
    AT_NUMBER,
    AT_RESERVED,
    AT_SUITE,
};

bool flow_scans_peers(enum flow flow)
{
    return flow_shape(flow)->to_initiator;
}

bool gate_is_open(enum flow flow, struct suite suite)
{
    return !flow_scans_peers(flow) || suite_nike_part(suite).id == 0;
}

bool gate_refuse(struct fault *fault)
{
    return fault_set(
        fault, FAULT_GATE,
        "the message did not pass the gate: the ends differ in their cards (a wrong or "
        "unknown peer), in the service or in the context, or the message was altered");
}

void gate_derive(uint8_t gate[GATE_BYTES], const struct pairing *pairing, struct span initiator,
                 struct span responder)
{
    static const uint8_t open_key[PAIR_SECRET_BYTES];

    HASH_F(gate, GATE_BYTES, SPAN(pairing != NULL ? pairing->secret : open_key, PAIR_SECRET_BYTES),
           "gate", initiator, responder);
}

static void hash_body(struct hello *hello, const uint8_t *context, struct span bind,
                      struct span body)
{
    HASH_H(hello->body_hash, HASH_BYTES, "body", SPAN(context, CONTEXT_BYTES), bind, body);
}

static void compute_mac(uint8_t mac[GATE_MAC_BYTES], const struct hello *hello, const uint8_t *gate)
{
    HASH_F(mac, GATE_MAC_BYTES, SPAN(gate, GATE_BYTES), "mac", SPAN_OF(hello->body_hash));
}

static bool gate_admits(const struct hello *hello, const uint8_t *gate)
{
    uint8_t mac[GATE_MAC_BYTES];

    compute_mac(mac, hello, gate);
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

size_t message_core_bytes(enum flow flow, struct suite suite, unsigned number)
{
    const struct flow_shape *shape = flow_shape(flow);
    struct kem once = kem_of(suite, true);
    size_t size = HEADER_BYTES;

    if (number == 3)
        return size;
    if (shape->one_time)
        size += number == 1 ? once.public_bytes : once.ciphertext_bytes;
    if (number == 1 ? shape->to_responder : shape->to_initiator)
        size += suite_ciphertext_bytes(suite);
    return size + NONCE_BYTES;
}

static bool is_handshake(unsigned id)
{
    return id >= FLOW_FSXY && id <= FLOW_SIGMA_I;
}

/* Checks all of a header but whether its suite is the one wanted. */
static bool read_header(struct suite *suite, struct span message, enum flow flow, unsigned number,
                        struct fault *fault)
{
    const uint8_t *header = message.bytes;

    if (message.size < HEADER_BYTES)
        return fault_set(fault, FAULT_BAD_MESSAGE,
                         "message %u is cut short: %zu bytes are less than a header", number,
                         message.size);
    if (header[AT_VERSION] != VERSION || header[AT_RESERVED] != 0 || !is_handshake(header[AT_FLOW]))
        return fault_set(fault, FAULT_BAD_MESSAGE,
                         "message %u is not an isokex handshake message of version %d", number,
                         VERSION);
    if (header[AT_FLOW] != flow)
        return fault_set(fault, FAULT_WRONG_FLOW,
                         "the peer runs the flow %s and this end runs %s; choose the same at both",
                         flow_name(header[AT_FLOW]), flow_name(flow));
    if (header[AT_NUMBER] != number)
        return fault_set(
            fault, FAULT_BAD_MESSAGE,
            "got message %u in place of message %u: it was reflected or is out of order, "
            "or both ends took the same role",
            header[AT_NUMBER], number);
    suite->id = load_le32(header + AT_SUITE);
    return suite_is_valid(*suite) ||
           fault_set(fault, FAULT_WRONG_SUITE, "message %u is in an unknown suite (0x%x)", number,
                     suite->id);
}

static bool check_length(size_t size, enum flow flow, struct suite suite, unsigned number,
                         struct fault *fault)
{
    size_t wanted = message_core_bytes(flow, suite, number) + GATE_MAC_BYTES;

    if (number > 1 && flow_shape(flow)->signs)
        wanted += sigma_auth_bytes(size >= wanted + sigma_auth_bytes(true));
    else if (number > 1)
        wanted += CONFIRMATION_BYTES;
    return size == wanted ||
           fault_set(fault, FAULT_BAD_MESSAGE, "message %u is %s: %zu bytes in place of %zu",
                     number, size < wanted ? "cut short" : "too long", size, wanted);
}

/* Checks the length, hashes the body and splits off the MAC. */
static bool read_body(struct hello *hello, struct span *message, enum flow flow, unsigned number,
                      const uint8_t *context, struct span bind, struct fault *fault)
{
    if (!check_length(message->size, flow, hello->suite, number, fault))
        return false;
    message->size -= GATE_MAC_BYTES;
    hash_body(hello, context, bind, *message);
    memcpy(hello->mac, message->bytes + message->size, GATE_MAC_BYTES);
    return true;
}

bool hello_read(struct hello *hello, enum flow flow, const uint8_t context[CONTEXT_BYTES],
                struct span message, struct fault *fault)
{
    return read_header(&hello->suite, message, flow, 1, fault) &&
           read_body(hello, &message, flow, 1, context, NO_SPAN, fault);
}

static struct span bind_of(const struct handshake *handshake, unsigned number)
{
    return number == 1 ? NO_SPAN : SPAN_OF(handshake->th1);
}

bool message_open(const struct event *event, struct span *message, unsigned number)
{
    const struct handshake *h = event->handshake;
    struct hello hello = {.suite = {0}};

    if (!read_header(&hello.suite, *message, h->flow, number, event->fault))
        return false;
    if (hello.suite.id != h->suite.id)
        return fault_set(event->fault, FAULT_WRONG_SUITE, "message %u is in the suite %s, not %s",
                         number, suite_name(hello.suite).text, suite_name(h->suite).text);
    if (!read_body(&hello, message, h->flow, number, h->context, bind_of(h, number), event->fault))
        return false;
    if (gate_admits(&hello, h->gate))
        return true;
    return number == 1
               ? gate_refuse(event->fault)
               : fault_set(event->fault, FAULT_GATE,
                           "message %u did not pass the gate: it was altered, or belongs to "
                           "another handshake",
                           number);
}

uint8_t *message_begin(const struct event *event, unsigned number)
{
    uint8_t *header = event->step->message;

    header[AT_VERSION] = VERSION;
    header[AT_FLOW] = (uint8_t)event->handshake->flow;
    header[AT_NUMBER] = (uint8_t)number;
    header[AT_RESERVED] = 0;
    store_le(header + AT_SUITE, 4, event->handshake->suite.id);
    return header + HEADER_BYTES;
}

void message_seal(const struct event *event, uint8_t *end)
{
    const struct handshake *h = event->handshake;
    struct span body = SPAN(event->step->message, (size_t)(end - event->step->message));
    struct hello hello;

    hash_body(&hello, h->context, bind_of(h, body.bytes[AT_NUMBER]), body);
    compute_mac(end, &hello, h->gate);
    event->step->message_size = body.size + GATE_MAC_BYTES;
}
