/* Handshakes whose messages a client carries. */
#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>

#include "daemon/api/grant.h"
#include "daemon/api/handlers.h"
#include "daemon/api/terms.h"
#include "daemon/exchange/exchange.h"
#include "daemon/trust/known_peers.h"

#define MAX_LAPSED 256

/* One connection's handshakes. A handshake that fails between two requests has lapsed. The latest
 * of those are kept, so that the next request can be told why. */
struct relays {
    struct list open, lapsed;
    size_t lapsed_count;
    uint64_t last_handle;
};

struct relay {
    struct host *host;
    struct relays *all;
    struct list link;
    uint64_t handle;
    struct access access; /* Points to the two names below. Its peer is NULL until known. */
    char service[NAME_MAX_LENGTH + 1], peer[NAME_MAX_LENGTH + 1];
    char pattern[NAME_PATTERN_MAX_LENGTH + 1]; /* "" for none. */
    size_t length;

    struct exchange *exchange; /* NULL once it has lapsed. */
    struct request *request;   /* NULL while the client carries a message. */
    int lapse_code;
    char *lapse_reason; /* NULL if memory was short. */
};

static void relay_free(void *owner)
{
    struct relay *relay = owner;

    exchange_cancel(relay->exchange);
    list_remove(&relay->link);
    free(relay->lapse_reason);
    free(relay);
}

static void forget_lapsed(struct relay *relay)
{
    relay->all->lapsed_count--;
    relay_free(relay);
}

static void on_send(void *owner, const uint8_t *message, size_t size)
{
    struct relay *relay = owner;
    struct span endorsement = exchange_own_endorsement(relay->exchange);
    Isokex__Step *step =
        MESSAGE(Step, step, .handle = relay->handle, .message = BYTES(message, size),
                .endorsement = BYTES(endorsement.bytes, endorsement.size));
    request_reply(relay->request, RESPONSE(STEP, step, step));
    relay->request = NULL;
}

static void on_established(void *owner, const struct ake_result *result, struct span last)
{
    struct relay *relay = owner;
    Isokex__Step step = ISOKEX__STEP__INIT;
    struct key_message message;
    struct error error;

    /* In sigma-i, the initiator's name is known only now. */
    if (terms_match_peer(relay->pattern, result->peer_name, &error) &&
        grant_handshake_key(&message, relay->host, relay->access, relay->length, result, &error)) {
        step.key = &message.key;
        step.message = BYTES(last.bytes, last.size);
        request_reply(relay->request, RESPONSE(STEP, step, &step));
    } else {
        request_refuse(relay->request, &error);
    }
    sodium_memzero(&message, sizeof message);
    relay->exchange = NULL;
    relay_free(relay);
}

static void on_failed(void *owner, const struct error *error)
{
    struct relay *relay = owner;
    struct relays *all = relay->all;

    relay->exchange = NULL;
    if (relay->request) {
        request_refuse(relay->request, error);
        relay_free(relay);
        return;
    }
    relay->lapse_code = error->code;
    relay->lapse_reason = strdup(error->text);
    list_move_to_end(&all->lapsed, &relay->link);
    if (++all->lapsed_count > MAX_LAPSED)
        forget_lapsed(container_of(all->lapsed.next, struct relay, link));
}

static void name_peer(struct relay *relay, const char *peer)
{
    snprintf(relay->peer, sizeof relay->peer, "%s", peer);
    relay->access.peer = relay->peer;
}

static bool allows(void *owner, const char *peer, bool insecure, struct error *error)
{
    struct relay *relay = owner;

    if (peer)
        name_peer(relay, peer);
    relay->access.insecure = insecure;
    return policy_permits(relay->host, &relay->access, error) &&
           (!peer || terms_match_peer(relay->pattern, peer, error));
}

static const struct exchange_events events = {on_send, on_established, on_failed, allows};

static void wait_for_step(struct relay *relay, struct request *request)
{
    relay->request = request;
    request_defer(request, relay_free, relay);
}

static bool read_handshake(struct terms *terms, const struct incoming *in, bool initiator,
                           const char *peer, const Isokex__Terms *given)
{
    *terms = (struct terms){.access = {.action = initiator ? "initiate" : "respond", .peer = peer}};
    if ((!initiator && !terms_read_sender(terms, peer, in->error)) || !terms_read(terms, in, given))
        return false;
    if (terms->flow < FLOW_FSXY || terms->flow > FLOW_SIGMA_I)
        return FAIL(in->error, ERROR_CODE(INVALID),
                    "flow %d is not a handshake; use fsxy, bcnp, optls or sigma-i", terms->flow);
    terms->access.anonymous = !initiator && terms->flow == FLOW_OPTLS;
    if (terms->access.anonymous && peer[0])
        return FAIL(in->error, ERROR_CODE(INVALID),
                    "an optls client is anonymous, so no peer can be required; use another flow");
    return true;
}

/* Made on first use. NULL if memory is short. */
static struct relays *relays_of(const struct request *request)
{
    void **state = request_connection_state(request);

    if (!*state)
        *state = calloc(1, sizeof(struct relays));
    return *state;
}

void relays_free(void *relays)
{
    struct relays *all = relays;

    if (!all)
        return;
    list_for_each_entry(struct relay, relay, &all->open, link)
        relay_free(relay);
    list_for_each_entry(struct relay, relay, &all->lapsed, link)
        relay_free(relay);
    free(all);
}

/* A responder's `first` is the message that it answers. It is NULL for an initiator. */
static bool start(const struct incoming *in, const struct terms *terms,
                  const ProtobufCBinaryData *first, ProtobufCBinaryData endorsement)
{
    if (!policy_admit(in->api->host, &terms->access, in->error))
        return false;

    struct relays *all = relays_of(in->request);
    struct relay *relay = all ? malloc(sizeof *relay) : NULL;
    if (!relay)
        return error_no_memory(in->error);
    *relay = (struct relay){
        .host = in->api->host,
        .all = all,
        .handle = ++all->last_handle,
        .access = terms->access,
        .length = terms->length,
    };
    snprintf(relay->service, sizeof relay->service, "%s", terms->access.service);
    relay->access.service = relay->service;
    if (terms->pattern)
        snprintf(relay->pattern, sizeof relay->pattern, "%s", terms->pattern);
    if (terms->access.peer)
        name_peer(relay, terms->access.peer);

    struct exchange_options options = {
        .initiator = !first,
        .endorsed = !first && in->message->initiate->endorsed,
        .flow = terms->flow,
        .peer_name = terms->access.peer,
        .purpose = PURPOSE_RELAY,
        .service = relay->service,
        .context = terms->context,
        .user = in->caller->uid,
        .key_length = (uint32_t)terms->length,
        .timeout_ms = terms->timeout_ms,
        .events = &events,
        .owner = relay,
    };
    relay->exchange = exchange_start(in->api->exchanges, &options);
    if (!relay->exchange) {
        free(relay);
        return error_no_memory(in->error);
    }
    list_append(&all->open, &relay->link);
    wait_for_step(relay, in->request);
    if (endorsement.len > 0)
        exchange_introduce(relay->exchange, SPAN(endorsement.data, endorsement.len));
    if (first)
        exchange_receive(relay->exchange, first->data, first->len);
    return true;
}

bool handle_initiate(const struct incoming *in)
{
    const Isokex__Initiate *asked = in->message->initiate;
    struct terms terms;

    return read_handshake(&terms, in, true, asked->peer, asked->terms) &&
           start(in, &terms, NULL, asked->endorsement);
}

bool handle_respond(const struct incoming *in)
{
    const Isokex__Respond *asked = in->message->respond;
    struct host *host = in->api->host;
    struct terms terms;

    if (!read_handshake(&terms, in, false, asked->peer, asked->terms))
        return false;
    if (asked->message.len > 0)
        return start(in, &terms, &asked->message, asked->endorsement);
    /* An empty message lets a server learn of a fault in its own terms before a client comes. */
    return policy_permits(host, &terms.access, in->error) &&
           (!terms.access.peer || known_may_meet(host, terms.access.peer, in->error)) &&
           FAIL(in->error, ERROR_CODE(HANDSHAKE_FAILED), "message 1 is empty");
}

static struct relay *find(const struct incoming *in, uint64_t handle)
{
    const struct relays *all = *request_connection_state(in->request);

    if (all) {
        list_for_each_entry(struct relay, relay, &all->open, link)
            if (relay->handle == handle)
                return relay;
        list_for_each_entry(struct relay, relay, &all->lapsed, link)
            if (relay->handle == handle)
                return relay;
    }
    return FAIL_WITH(NULL, in->error, ERROR_CODE(NOT_FOUND),
                     "this connection has no handshake %" PRIu64 "; it may have ended or timed out",
                     handle);
}

bool handle_advance(const struct incoming *in)
{
    const Isokex__Advance *advance = in->message->advance;
    struct relay *relay = find(in, advance->handle);

    if (!relay)
        return false;
    if (!relay->exchange) {
        error_set(in->error, relay->lapse_code, "%s",
                  relay->lapse_reason ? relay->lapse_reason : "the handshake has ended");
        forget_lapsed(relay);
        return false;
    }
    if (relay->request)
        return FAIL(in->error, ERROR_CODE(INVALID),
                    "handshake %" PRIu64
                    " is still working on its last message; wait for that answer",
                    advance->handle);
    if (!policy_permits(relay->host, &relay->access,
                        in->error)) { /* A reload has withdrawn the grant. */
        relay_free(relay);
        return false;
    }
    wait_for_step(relay, in->request);
    exchange_receive(relay->exchange, advance->message.data, advance->message.len);
    return true;
}

bool handle_cancel(const struct incoming *in)
{
    static const struct error cancelled = {ERROR_CODE(CANCELLED),
                                           .text = "the handshake was cancelled"};
    struct relay *relay = find(in, in->message->cancel->handle);

    if (!relay)
        return false;
    if (relay->request)
        request_refuse(relay->request, &cancelled);
    if (relay->exchange)
        relay_free(relay);
    else
        forget_lapsed(relay);
    return request_done(in->request);
}
