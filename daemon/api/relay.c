#include "daemon/api/relay.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>

#include "daemon/api/grant.h"
#include "daemon/config/insecure.h"
#include "daemon/exchange/exchange.h"
#include "daemon/server/connection.h"
#include "daemon/server/dispatch.h"
#include "daemon/trust/host.h"

#define MAX_LAPSED 256

/* What a caller asked for, checked. */
struct terms {
    struct access access;
    enum flow flow;
    struct span context;
    uint32_t length, timeout_ms;
};

struct relay {
    struct daemon *daemon;
    struct relays *all;
    struct list link;
    uint64_t handle;
    struct access access; /* Points to the two names. Its peer is NULL until that is known. */
    char service[NAME_MAX_LENGTH + 1], peer[NAME_MAX_LENGTH + 1];
    uint32_t length;

    struct exchange *exchange; /* NULL once it has lapsed. */
    struct request *request;   /* NULL while the client carries a message. */
    Isokex__Error__Code lapse_code;
    char *lapse_reason; /* NULL if memory was short. */
};

static bool read_terms(struct terms *terms, const struct daemon *daemon, const Isokex__Terms *given,
                       struct error *error)
{
    static const Isokex__Terms defaults = ISOKEX__TERMS__INIT;

    if (!given)
        given = &defaults;
    terms->access.service = policy_service_name(given->service);
    terms->flow = given->flow == ISOKEX__FLOW__DEFAULT_FLOW ? FLOW_FSXY : (enum flow)given->flow;
    terms->context = SPAN(given->context.data, given->context.len);
    terms->length = given->length ? given->length : KEY_DEFAULT_BYTES;
    terms->timeout_ms = given->timeout_ms;
    if (terms->length < KEY_MIN_BYTES || terms->length > KEY_MAX_BYTES)
        return FAIL(error, ERROR_CODE(INVALID), "a key has %d to %d bytes, not %u", KEY_MIN_BYTES,
                    KEY_MAX_BYTES, terms->length);
    if (terms->context.size > daemon->config->max_context)
        return FAIL(error, ERROR_CODE(LIMIT),
                    "the context has %zu bytes, and max-context is %u; pass a hash of it",
                    terms->context.size, daemon->config->max_context);
    return true;
}

/* A key and the message that points into it. Wipe it after use. */
struct key_message {
    Isokex__Key key;
    uint8_t bytes[KEY_MAX_BYTES];
    struct suite_name suite;
};

static bool release_key(struct key_message *message, struct daemon *daemon, struct access access,
                        const struct ake_result *result, size_t length, struct error *error)
{
    if (!handover_key(&message->key, &message->suite, daemon->host, access, result, error))
        return false;
    ake_result_key(message->bytes, length, result);
    message->key.key = (ProtobufCBinaryData){length, message->bytes};
    message->key.session = (ProtobufCBinaryData){SESSION_BYTES, (uint8_t *)result->session};
    return true;
}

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
    Isokex__Step step = ISOKEX__STEP__INIT;

    step.handle = relay->handle;
    step.message = (ProtobufCBinaryData){size, (uint8_t *)message};
    REQUEST_REPLY(relay->request, STEP, step, &step);
    relay->request = NULL;
}

static void on_established(void *owner, const struct exchange_result *result)
{
    struct relay *relay = owner;
    Isokex__Step step = ISOKEX__STEP__INIT;
    struct key_message message;
    struct error error;

    if (release_key(&message, relay->daemon, relay->access, result->ake, relay->length, &error)) {
        step.key = &message.key;
        step.message =
            (ProtobufCBinaryData){result->last_message_size, (uint8_t *)result->last_message};
        REQUEST_REPLY(relay->request, STEP, step, &step);
    } else {
        request_refuse(relay->request, &error);
    }
    sodium_memzero(&message, sizeof message);
    relay->exchange = NULL;
    relay_free(relay);
}

static void on_failed(void *owner, Isokex__Error__Code code, const char *reason)
{
    struct relay *relay = owner;
    struct relays *all = relay->all;

    relay->exchange = NULL;
    if (relay->request) {
        request_fail(relay->request, code, "%s", reason);
        relay_free(relay);
        return;
    }
    relay->lapse_code = code;
    relay->lapse_reason = strdup(reason);
    list_remove(&relay->link);
    list_append(&all->lapsed, &relay->link);
    if (++all->lapsed_count > MAX_LAPSED)
        forget_lapsed(container_of(all->lapsed.next, struct relay, link));
}

/* Audits a denial, but does not count against the service's rate. */
static bool permits(struct daemon *daemon, const struct access *access, struct error *error)
{
    return policy_allows(daemon->host, access, NULL) || policy_admit(daemon->host, access, error);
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
    return permits(relay->daemon, &relay->access, error);
}

static const struct exchange_events events = {on_send, on_established, on_failed, allows};

static void wait_for_step(struct relay *relay, struct request *request)
{
    relay->request = request;
    request_defer(request, relay_free, relay);
}

static bool check_flow(struct terms *terms, bool initiator, struct error *error)
{
    if (terms->flow < FLOW_FSXY || terms->flow > FLOW_SIGMA_I)
        return FAIL(error, ERROR_CODE(INVALID),
                    "flow %d is not a handshake; use fsxy, bcnp, optls or sigma-i", terms->flow);
    terms->access.anonymous = !initiator && terms->flow == FLOW_OPTLS;
    if (terms->access.anonymous && terms->access.peer)
        return FAIL(error, ERROR_CODE(INVALID),
                    "an optls client is anonymous, so no peer can be required; use another flow");
    return true;
}

static struct relay *relay_new(struct daemon *daemon, struct request *request, bool initiator,
                               const struct terms *terms)
{
    struct relays *all = &request_connection(request)->relays;
    struct relay *relay = malloc(sizeof *relay);

    if (!relay)
        return NULL;
    *relay = (struct relay){
        .daemon = daemon,
        .all = all,
        .handle = ++all->last_handle,
        .access = terms->access,
        .length = terms->length,
    };
    snprintf(relay->service, sizeof relay->service, "%s", terms->access.service);
    relay->access.service = relay->service;
    if (terms->access.peer)
        name_peer(relay, terms->access.peer);

    struct exchange_options options = {
        .initiator = initiator,
        .flow = terms->flow,
        .peer_name = terms->access.peer,
        .purpose = PURPOSE_RELAY,
        .service = relay->service,
        .context = terms->context.bytes,
        .context_size = terms->context.size,
        .user = terms->access.caller->uid,
        .key_length = terms->length,
        .timeout_ms = terms->timeout_ms,
        .events = &events,
        .owner = relay,
    };
    relay->exchange = exchange_start(daemon, &options);
    if (!relay->exchange) {
        free(relay);
        return NULL;
    }
    list_append(&all->open, &relay->link);
    wait_for_step(relay, request);
    return relay;
}

static bool read_handshake(struct terms *terms, const struct daemon *daemon,
                           const struct request *request, bool initiator, const char *peer,
                           const Isokex__Terms *given, struct error *error)
{
    terms->access = (struct access){
        .action = initiator ? "initiate" : "respond",
        .caller = request_caller(request),
        .peer = initiator || peer[0] ? peer : NULL,
    };
    return read_terms(terms, daemon, given, error) && check_flow(terms, initiator, error);
}

/* NULL if it has refused the request. */
static struct relay *start(struct daemon *daemon, struct request *request, bool initiator,
                           const char *peer, const Isokex__Terms *given)
{
    struct terms terms;
    struct error error;

    if (read_handshake(&terms, daemon, request, initiator, peer, given, &error) &&
        policy_admit(daemon->host, &terms.access, &error)) {
        struct relay *relay = relay_new(daemon, request, initiator, &terms);

        if (relay)
            return relay;
        error_no_memory(&error);
    }
    request_refuse(request, &error);
    return NULL;
}

void handle_initiate(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    start(daemon, request, true, message->initiate->peer, message->initiate->terms);
}

/* Lets a server learn of a fault in its own terms before its first client comes. */
static void check_only(struct daemon *daemon, struct request *request,
                       const Isokex__Respond *respond)
{
    struct terms terms;
    struct error error;

    if (read_handshake(&terms, daemon, request, false, respond->peer, respond->terms, &error) &&
        permits(daemon, &terms.access, &error) &&
        exchange_peer_exists(daemon, terms.access.peer, &error))
        error_set(&error, ERROR_CODE(HANDSHAKE_FAILED), "message 1 is empty");
    request_refuse(request, &error);
}

void handle_respond(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    const Isokex__Respond *respond = message->respond;

    if (respond->message.len == 0) {
        check_only(daemon, request, respond);
        return;
    }
    struct relay *relay = start(daemon, request, false, respond->peer, respond->terms);
    if (relay)
        exchange_receive(relay->exchange, respond->message.data, respond->message.len);
}

static struct relay *find_in(const struct list *list, uint64_t handle)
{
    list_for_each(node, list) {
        struct relay *relay = container_of(node, struct relay, link);

        if (relay->handle == handle)
            return relay;
    }
    return NULL;
}

/* NULL if it has refused the request. */
static struct relay *find(struct request *request, uint64_t handle)
{
    const struct relays *all = &request_connection(request)->relays;
    struct relay *relay = find_in(&all->open, handle);

    if (!relay)
        relay = find_in(&all->lapsed, handle);
    if (!relay)
        request_fail(request, ERROR_CODE(NOT_FOUND),
                     "this connection has no handshake %" PRIu64 "; it may have ended or timed out",
                     handle);
    return relay;
}

void handle_advance(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    const Isokex__Advance *advance = message->advance;
    struct relay *relay = find(request, advance->handle);
    struct error error;

    if (!relay)
        return;
    if (!relay->exchange) {
        request_fail(request, relay->lapse_code, "%s",
                     relay->lapse_reason ? relay->lapse_reason : "the handshake has ended");
        forget_lapsed(relay);
    } else if (relay->request) {
        request_fail(request, ERROR_CODE(INVALID),
                     "handshake %" PRIu64
                     " is still working on its last message; wait for that answer",
                     advance->handle);
    } else if (!permits(daemon, &relay->access, &error)) {
        request_refuse(request, &error); /* A reload has withdrawn the grant. */
        relay_free(relay);
    } else {
        wait_for_step(relay, request);
        exchange_receive(relay->exchange, advance->message.data, advance->message.len);
    }
}

void handle_cancel(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    struct relay *relay = find(request, message->cancel->handle);

    (void)daemon;
    if (!relay)
        return;
    if (relay->request)
        request_fail(relay->request, ERROR_CODE(CANCELLED), "the handshake was cancelled");
    if (relay->exchange)
        relay_free(relay);
    else
        forget_lapsed(relay);
    request_done(request);
}

static bool derive_static(struct ake_result *result, struct daemon *daemon,
                          const struct terms *terms, struct error *error)
{
    const struct peer *peer;
    const struct identity *identity;
    uint8_t context[CONTEXT_BYTES];
    struct fault fault;

    if (!peers_choose(daemon->host, terms->access.peer, &peer, &identity, error))
        return false;
    context_hash(context, PURPOSE_NIKE, terms->access.service, terms->context);
    if (!nike_derive(result, identity, peer->card, peer_pairing(peer, identity), context, &fault))
        return error_from_fault(error, &fault);
    if (suite_admit(result->suite, daemon->config->allow_insecure, CURE_DAEMON_FLAG, error))
        return true;
    error_prefix(error, "nike uses only the X25519 and CSIDH parts of a suite, and ");
    return false;
}

void handle_nike(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    struct terms terms = {
        .access = {.action = "nike",
                   .caller = request_caller(request),
                   .peer = message->nike->peer},
    };
    struct ake_result result;
    struct key_message key;
    struct error error;
    bool ok = read_terms(&terms, daemon, message->nike->terms, &error) &&
              policy_admit(daemon->host, &terms.access, &error) &&
              derive_static(&result, daemon, &terms, &error) &&
              release_key(&key, daemon, terms.access, &result, terms.length, &error);

    daemon->metrics.handshakes[FLOW_NIKE][ok ? OUTCOME_ESTABLISHED : OUTCOME_FAILED]++;
    if (ok)
        REQUEST_REPLY(request, KEY, key, &key.key);
    else
        request_refuse(request, &error);
    sodium_memzero(&result, sizeof result);
    sodium_memzero(&key, sizeof key);
}

void relays_init(struct relays *relays)
{
    *relays = (struct relays){0};
    list_init(&relays->open);
    list_init(&relays->lapsed);
}

void relays_drop(struct relays *relays)
{
    list_for_each(node, &relays->open)
        relay_free(container_of(node, struct relay, link));
    list_for_each(node, &relays->lapsed)
        forget_lapsed(container_of(node, struct relay, link));
}
