/* Creates and frees handshakes, and does the checks before and after each step of flows.c. */
#include "crypto/ake/handshake.h"

#include <stdio.h>

#include "crypto/ake/flows.h"
#include "crypto/ake/hedge.h"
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
            return fault_set(fault, FAULT_INVALID, "%s needs the card of a known peer",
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

/* Derives the gate, and th0 = H("init"; flow name, suite name, context, fpI, fpR). */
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

/* Fills in what follows from the handshake and its identity. */
static void prepare_event(struct handshake_event *event)
{
    const struct handshake *h = event->handshake;

    event->shape = flow_shape(h->flow);
    event->once = kem_of(h->suite, true);
    event->lasting = kem_of(h->suite, false);
    event->lasting.recurs = true;
    event->plan = hedged_plan(&event->step->jobs, h->host, event->identity);
}

static bool create(struct handshake_event *event, struct ake_host *host,
                   const struct handshake_setup *setup, bool initiating)
{
    empty_step(event->step);
    if (!check_setup(setup, initiating, event->fault))
        return false;
    struct handshake *h = secret_heap.allocate(sizeof *h);
    if (h == NULL)
        return fault_no_memory(event->fault);
    event->handshake = h;
    event->identity = setup->identity;

    h->host = host;
    h->flow = setup->flow;
    h->suite = setup->identity->card->suite;
    h->one_time_space = one_time_key_space(host, setup->identity);
    h->key_length = (uint32_t)setup->key_length;
    h->initiating = initiating;
    prepare_event(event);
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
    struct handshake_event event = {.step = step, .fault = fault};

    if (create(&event, host, setup, true) && flow_plan_first(&event))
        return event.handshake;
    handshake_free(event.handshake);
    return NULL;
}

struct handshake *handshake_respond(struct handshake_step *step, struct ake_host *host,
                                    const struct handshake_setup *setup, struct span message,
                                    struct fault *fault)
{
    struct handshake_event event = {.step = step, .fault = fault};

    if (create(&event, host, setup, false) && flow_receive_first(&event, message))
        return event.handshake;
    handshake_free(event.handshake);
    return NULL;
}

/* Looks up the identity and the peer again. Every event after the first starts here, including the
 * one that releases the key, so a handshake with a removed peer cannot complete. */
static bool begin_event(struct handshake_event *event)
{
    const struct handshake *h = event->handshake;

    empty_step(event->step);
    if (h->stage == ENDED)
        return fault_set(event->fault, FAULT_OUT_OF_SEQUENCE, "the handshake has already ended");
    event->identity = h->host->find_identity(h->host->user, h->own_fingerprint);
    if (event->identity == NULL)
        return fault_set(event->fault, FAULT_REVOKED,
                         "this host's identity was retired during the handshake");
    prepare_event(event);
    if (!h->peer_is_fixed)
        return true;
    event->peer = h->host->find_peer(h->host->user, h->peer_fingerprint);
    return event->peer != NULL ||
           fault_set(event->fault, FAULT_REVOKED,
                     "the peer \"%s\" was removed during the handshake", h->peer_name);
}

static bool end_event(struct handshake_event *event, bool ok)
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
    struct handshake_event event = {.handshake = handshake, .step = step, .fault = fault};

    return end_event(&event, begin_event(&event) && flow_receive(&event, message));
}

bool handshake_resume(struct handshake_step *step, struct handshake *handshake,
                      const struct job_list *done, struct fault *fault)
{
    struct handshake_event event = {.handshake = handshake, .step = step, .fault = fault};

    return end_event(&event, begin_event(&event) && flow_resume(&event, done));
}

uint64_t handshake_cost_microseconds(enum flow flow, struct suite suite)
{
    const struct flow_shape *shape = flow_shape(flow);
    struct kem kem = kem_of(suite, false);
    uint64_t total = shape->signs ? 4 * signature_schemes[ED25519].microseconds : 0;

    for (size_t i = 0; i < kem.count; i++) {
        /* The jobs of one encapsulation and one decapsulation. */
        unsigned per_secret = kem.components[i]->operations->derive != NULL ? 3 : 2;
        unsigned secrets = shape->one_time + shape->to_responder + shape->to_initiator;

        total +=
            (uint64_t)kem.components[i]->microseconds * (per_secret * secrets + shape->one_time);
    }
    return total;
}

uint64_t handshake_reply_cost_microseconds(enum flow flow, struct suite suite)
{
    const struct flow_shape *shape = flow_shape(flow);

    return kem_of(suite, false).microseconds * (shape->one_time + shape->to_initiator);
}

bool handshake_job_ahead(struct job **job, struct ake_host *host, const struct identity *identity,
                         size_t index)
{
    struct kem kem = kem_of(identity->card->suite, true);

    *job = NULL;
    for (size_t i = 0; i < kem.count; i++) {
        struct job_kind kind =
            kem_job_kind(&kem, i, JOB_KEYGEN, one_time_key_space(host, identity));

        if (job_kind_is_worth_making_ahead(kind) && index-- == 0) {
            struct job_list list;
            struct plan plan = hedged_plan(&list, host, identity);

            *job = plan_add(&plan, kind, NO_SPAN, NO_SPAN);
            return true;
        }
    }
    return false;
}

bool handshake_encapsulates_slowly(enum flow flow, bool initiating, struct suite suite)
{
    const struct flow_shape *shape = flow_shape(flow);

    return (initiating ? shape->to_responder : shape->to_initiator) &&
           suite_component(suite, FAMILY_CSIDH) != NULL;
}

bool handshake_encapsulation_ahead(struct job_list *jobs, struct ake_host *host,
                                   const struct identity *identity, const struct card *peer)
{
    struct kem whole = kem_of(peer->suite, false);
    struct span keys = card_kem_key(peer);
    struct plan plan = hedged_plan(jobs, host, identity);
    struct fault ignored;

    for (size_t i = 0; i < whole.count; i++) {
        struct span key = span_take(&keys, whole.sizes[i].public_key);
        struct kem part = kem_of((struct suite){1U << whole.components[i]->bit}, false);

        if (whole.components[i]->operations->family == FAMILY_CSIDH)
            kem_plan_encaps(&plan, &part, one_time_key_space(host, identity), key, true);
    }
    return plan_end(&plan, &ignored);
}
