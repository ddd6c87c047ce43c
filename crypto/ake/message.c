#include "crypto/ake/message.h"

#include "crypto/suite/kem.h"

#define VERSION 1

/* The places in a header. */
enum {
    AT_VERSION,
    AT_FLOW,
    AT_NUMBER,
    AT_RESERVED,
    AT_SUITE
};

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
        size += kem_of(suite, false).ciphertext_bytes;
    return size + NONCE_BYTES;
}

uint8_t *message_write_header(uint8_t *header, enum flow flow, struct suite suite, unsigned number)
{
    header[AT_VERSION] = VERSION;
    header[AT_FLOW] = (uint8_t)flow;
    header[AT_NUMBER] = (uint8_t)number;
    header[AT_RESERVED] = 0;
    store_le(header + AT_SUITE, 4, suite.id);
    return header + HEADER_BYTES;
}

static bool check_length(size_t size, enum flow flow, struct suite suite, unsigned number,
                         struct fault *fault)
{
    size_t wanted = message_core_bytes(flow, suite, number) + GATE_MAC_BYTES;

    /* Who signed is not known yet, so a proof may have either size. */
    if (number > 1 && flow_shape(flow)->signs)
        wanted += SEALED_PROOF_BYTES(size >= wanted + SEALED_PROOF_BYTES(true));
    else if (number > 1)
        wanted += CONFIRMATION_BYTES;
    return size == wanted ||
           fault_set(fault, FAULT_BAD_MESSAGE, "message %u is %s: %zu bytes in place of %zu",
                     number, size < wanted ? "cut short" : "too long", size, wanted);
}

bool message_check(struct suite *suite, struct span message, enum flow flow, unsigned number,
                   struct fault *fault)
{
    const uint8_t *header = message.bytes;

    if (message.size < HEADER_BYTES)
        return fault_set(fault, FAULT_BAD_MESSAGE,
                         "message %u is cut short: %zu bytes are less than a header", number,
                         message.size);
    if (header[AT_VERSION] != VERSION || header[AT_RESERVED] != 0 || header[AT_FLOW] < FLOW_FSXY ||
        header[AT_FLOW] > FLOW_SIGMA_I)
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
    struct suite named = {load_le32(header + AT_SUITE)};
    if (!suite_is_valid(named))
        return fault_set(
            fault, FAULT_WRONG_SUITE,
            "message %u is in an unknown suite (0x%x); if the peer runs a newer isokex, upgrade",
            number, named.id);
    if (suite->id != 0 && suite->id != named.id)
        return fault_set(fault, FAULT_WRONG_SUITE, "message %u is in the suite %s, not %s", number,
                         suite_name(named).text, suite_name(*suite).text);
    *suite = named;
    return check_length(message.size, flow, named, number, fault);
}
