#include "crypto/ake/result.h"

#include "crypto/ake/flows.h"

const struct flow_shape *flow_shape(enum flow flow)
{
    static const struct flow_shape shapes[] = {
        [FLOW_FSXY] = {"fsxy", .one_time = true, .to_responder = true, .to_initiator = true},
        [FLOW_BCNP] = {"bcnp", .to_responder = true, .to_initiator = true},
        [FLOW_OPTLS] = {"optls", .one_time = true, .to_responder = true},
        [FLOW_SIGMA_I] = {"sigma-i", .one_time = true, .signs = true},
        [FLOW_NIKE] = {.name = "nike"},
    };

    return &shapes[flow];
}

const char *flow_name(enum flow flow)
{
    return flow_shape(flow)->name;
}

void context_hash(uint8_t context[CONTEXT_BYTES], enum purpose purpose, const char *service,
                  struct span application)
{
    static const char *const names[] = {
        [PURPOSE_RELAY] = "relay", [PURPOSE_LINK] = "link", [PURPOSE_NIKE] = "nike"};

    HASH_H(context, CONTEXT_BYTES, "context", span_of_text(names[purpose]), span_of_text(service),
           application);
}

void result_describe(struct ake_result *result, enum flow flow, bool initiating,
                     const struct card *own, const struct card *peer)
{
    const struct flow_shape *shape = flow_shape(flow);

    hash_fields(result->session, SESSION_BYTES, SPAN_OF(result->master), "session", NULL, 0);
    result->flow = flow;
    result->suite = flow == FLOW_NIKE ? suite_nike_part(own->suite) : own->suite;
    result->insecure = suite_is_insecure(result->suite);
    result->forward_secrecy = shape->one_time;
    result->secrecy = suite_standing(result->suite);
    result->self_proven = !initiating || shape->signs || shape->to_initiator;
    result->peer_proven = peer != NULL;
    result->authentication = STANDING_NONE;
    memcpy(result->own_fingerprint, own->fingerprint, FINGERPRINT_BYTES);
    memset(result->peer_name, 0, sizeof result->peer_name);
    memset(result->peer_fingerprint, 0, FINGERPRINT_BYTES);
    if (peer == NULL)
        return;
    result->authentication =
        shape->signs ? schemes[last_signature_scheme(own->has_mldsa && peer->has_mldsa)].standing
                     : result->secrecy;
    memcpy(result->peer_name, peer->name, sizeof peer->name);
    memcpy(result->peer_fingerprint, peer->fingerprint, FINGERPRINT_BYTES);
}

void ake_result_key(uint8_t *key, size_t length, const struct ake_result *result)
{
    uint8_t encoded[4];

    store_le(encoded, sizeof encoded, length);
    HASH_F(key, length, SPAN_OF(result->master), "export", SPAN_OF(encoded));
}

bool nike_derive(struct ake_result *result, const struct identity *identity,
                 const struct card *peer, const struct pairing *pairing,
                 const uint8_t context[CONTEXT_BYTES], struct fault *fault)
{
    struct suite_name name = suite_name(peer->suite);

    if (!suites_check_equal(identity, peer, fault))
        return false;
    if (suite_nike_part(peer->suite).id == 0)
        return fault_set(
            fault, FAULT_INVALID,
            "nike needs X25519 or CSIDH, and the suite %s has neither; run a handshake", name.text);
    HASH_F(result->master, HASH_BYTES, SPAN_OF(pairing->secret), "nike", span_of_text(name.text),
           SPAN(context, CONTEXT_BYTES));
    result_describe(result, FLOW_NIKE, false, identity->card, peer);
    return true;
}

void link_derive_stream_keys(uint8_t initiator_to_responder[LINK_STREAM_KEY_BYTES],
                             uint8_t responder_to_initiator[LINK_STREAM_KEY_BYTES],
                             const uint8_t master[HASH_BYTES])
{
    struct span key = SPAN(master, HASH_BYTES);

    hash_fields(initiator_to_responder, LINK_STREAM_KEY_BYTES, key, "link-i2r", NULL, 0);
    hash_fields(responder_to_initiator, LINK_STREAM_KEY_BYTES, key, "link-r2i", NULL, 0);
}

void link_derive_id(uint8_t id[LINK_ID_BYTES], const uint8_t master[HASH_BYTES],
                    const uint8_t creator[FINGERPRINT_BYTES], uint64_t counter)
{
    uint8_t encoded[8];

    store_le(encoded, sizeof encoded, counter);
    HASH_F(id, LINK_ID_BYTES, SPAN(master, HASH_BYTES), "link-id", SPAN(creator, FINGERPRINT_BYTES),
           SPAN_OF(encoded));
}

void link_derive_key(uint8_t *key, size_t length, const uint8_t master[HASH_BYTES],
                     enum link_key_use use, const char *service, const uint8_t id[LINK_ID_BYTES])
{
    uint8_t encoded[4];

    store_le(encoded, sizeof encoded, length);
    HASH_F(key, length, SPAN(master, HASH_BYTES), "link-key",
           span_of_text(use == LINK_KEY_NEW ? "new" : "watch"), span_of_text(service),
           SPAN(id, LINK_ID_BYTES), SPAN_OF(encoded));
}
