/* A handshake's life: its making, the frame around each event, and its end. */
#include "crypto/ake/handshake.h"

#include <stdio.h>

#include "crypto/ake/flows.h"
#include "crypto/base/ct.h"
#include "crypto/suite/secret_heap.h"

static void end_and_wipe(struct handshake *h)
{
    handshake_drop_held(h);
    wipe(h, sizeof *h);
    h->stage = ENDED;
}

void handshake_free(struct handshake *handshake)
{
    if (handshake != NULL)
        handshake_drop_held(handshake);
    secret_heap.release(handshake, sizeof *handshake);
}

static void empty_step(struct handshake_step *step)
{
    step->jobs.count = 0;
    step->established = false;
    step->message_size = 0;
}

static bool check_setup(const struct handshake_setup *setup, bool initiating, struct fault *fault)
{
    if (setup->flow < FLOW_FSXY || setup->flow > FLOW_SIGMA_I)
        return fault_set(fault, FAULT_INVALID, "flow %d is not a handshake", (int)setup->flow);
    const struct flow_shape *shape = flow_shape(setup->flow);
    if (initiating || shape->to_initiator) {
        if (setup->peer == NULL || setup->pairing == NULL)
            return fault_set(fault, FAULT_INVALID, "%s needs a peer that has been paired",
                             shape->name);
        if (!suites_check_equal(setup->identity, setup->peer, fault))
            return false;
    }
    if (setup->only_from != NULL && !name_check(span_of_text(setup->only_from), fault))
        return false;
    if (!shape->signs)
        return true;
    return (!setup->identity->card->has_mldsa ||
            mldsa_require("sigma-i with this host's identity", fault)) &&
           (!initiating || !setup->peer->has_mldsa ||
            mldsa_require("sigma-i with the peer's card", fault));
}

/* The gate, and th0 = H("init"; flow name, suite name, context, fpI, fpR). */
static void begin_transcript(struct handshake *h, const struct pairing *pairing)
{
    const struct flow_shape *shape = flow_shape(h->flow);
    struct suite_name suite = suite_name(h->suite);
    struct span initiator = SPAN(h->initiating ? h->own_fingerprint : h->peer_fingerprint,
                                 shape->to_initiator ? FINGERPRINT_BYTES : 0);
    struct span responder = SPAN(h->initiating ? h->peer_fingerprint : h->own_fingerprint,
                                 shape->to_responder ? FINGERPRINT_BYTES : 0);

    gate_derive(h->gate, shape->to_initiator ? pairing : NULL, initiator, responder);
    HASH_H(h->th, HASH_BYTES, "init", span_of_text(shape->name), span_of_text(suite.text),
           SPAN_OF(h->context), initiator, responder);
}

static bool create(struct event *event, struct ake_host *host, const struct handshake_setup *setup,
                   bool initiating)
{
    empty_step(event->step);
    if (!check_setup(setup, initiating, event->fault))
        return false;
    struct handshake *h = secret_heap.allocate(sizeof *h);
    if (h == NULL)
        return fault_no_memory(event->fault);
    event->handshake = h;
    event->shape = flow_shape(setup->flow);
    event->identity = setup->identity;

    h->host = host;
    h->flow = setup->flow;
    h->suite = setup->identity->card->suite;
    h->one_time_space = one_time_space(host, setup->identity);
    h->key_length = (uint32_t)setup->key_length;
    h->initiating = initiating;
    h->peer_is_fixed = initiating ? event->shape->to_responder : event->shape->to_initiator;
    memcpy(h->context, setup->context, CONTEXT_BYTES);
    memcpy(h->own_fingerprint, setup->identity->card->fingerprint, FINGERPRINT_BYTES);
    if (setup->peer != NULL && (initiating || event->shape->to_initiator)) {
        event->peer = setup->peer;
        memcpy(h->peer_name, setup->peer->name, sizeof h->peer_name);
        memcpy(h->peer_fingerprint, setup->peer->fingerprint, FINGERPRINT_BYTES);
    } else if (setup->only_from != NULL) {
        (void)snprintf(h->peer_name, sizeof h->peer_name, "%s", setup->only_from);
    }
    begin_transcript(h, setup->pairing);
    return true;
}

struct handshake *handshake_initiate(struct handshake_step *step, struct ake_host *host,
                                     const struct handshake_setup *setup, struct fault *fault)
{
    struct event event = {.step = step, .fault = fault};

    if (create(&event, host, setup, true) && flow_plan_first(&event))
        return event.handshake;
    handshake_free(event.handshake);
    return NULL;
}

struct handshake *handshake_respond(struct handshake_step *step, struct ake_host *host,
                                    const struct handshake_setup *setup, struct span message,
                                    struct fault *fault)
{
    struct event event = {.step = step, .fault = fault};

    if (create(&event, host, setup, false) && flow_receive_first(&event, message))
        return event.handshake;
    handshake_free(event.handshake);
    return NULL;
}

/* Looks up the identity and the peer. Every event starts here, the one that releases a key too. */
static bool begin_event(struct event *event)
{
    const struct handshake *h = event->handshake;

    empty_step(event->step);
    if (h->stage == ENDED)
        return fault_set(event->fault, FAULT_OUT_OF_SEQUENCE, "the handshake has already ended");
    event->shape = flow_shape(h->flow);
    event->identity = h->host->find_identity(h->host->user, h->own_fingerprint);
    if (event->identity == NULL)
        return fault_set(event->fault, FAULT_REVOKED,
                         "this host's identity was retired during the handshake");
    if (!h->peer_is_fixed)
        return true;
    event->peer = h->host->find_peer(h->host->user, h->peer_fingerprint);
    return event->peer != NULL ||
           fault_set(event->fault, FAULT_REVOKED,
                     "the peer \"%s\" was removed during the handshake", h->peer_name);
}

static bool end_event(const struct event *event, bool ok)
{
    if (!ok) {
        job_list_clear(&event->step->jobs);
        empty_step(event->step);
    }
    if (!ok || event->step->established)
        end_and_wipe(event->handshake);
    return ok;
}

bool handshake_receive(struct handshake_step *step, struct handshake *handshake,
                       struct span message, struct fault *fault)
{
    struct event event = {.handshake = handshake, .step = step, .fault = fault};

    return end_event(&event, begin_event(&event) && flow_receive(&event, message));
}

bool handshake_resume(struct handshake_step *step, struct handshake *handshake,
                      const struct job_list *done, struct fault *fault)
{
    struct event event = {.handshake = handshake, .step = step, .fault = fault};

    return end_event(&event, begin_event(&event) && flow_resume(&event, done));
}

uint64_t handshake_cost_microseconds(enum flow flow, struct suite suite)
{
    const struct flow_shape *shape = flow_shape(flow);
    struct kem kem = kem_of(suite, false);
    uint64_t total = shape->signs ? 4 * schemes[SCHEME_ED25519].microseconds : 0;

    for (size_t i = 0; i < kem.count; i++) {
        const struct scheme_facts *facts = &schemes[kem.components[i]];
        unsigned per_secret = facts->family == FAMILY_CSIDH ? 3 : 2;
        unsigned secrets = shape->one_time + shape->to_responder + shape->to_initiator;

        total += (uint64_t)facts->microseconds * (per_secret * secrets + shape->one_time);
    }
    return total;
}

uint64_t handshake_reply_cost_microseconds(enum flow flow, struct suite suite)
{
    const struct flow_shape *shape = flow_shape(flow);
    struct kem kem = kem_of(suite, false);
    uint64_t decapsulation = 0;

    for (size_t i = 0; i < kem.count; i++)
        decapsulation += schemes[kem.components[i]].microseconds;
    return decapsulation * (shape->one_time + shape->to_initiator);
}
