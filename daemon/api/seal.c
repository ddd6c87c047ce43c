/* Sealed keys. A request is checked, may wait for an endorsed card's pairing and is then checked
 * again, has its jobs run, and is answered. It keeps no pointer to a card or an identity. */
#include <sodium.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/escape.h"
#include "crypto/ake/seal.h"
#include "daemon/api/grant.h"
#include "daemon/api/handlers.h"
#include "daemon/api/terms.h"
#include "daemon/config/insecure.h"
#include "daemon/exchange/exchange.h"
#include "daemon/pool/pool.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/known_peers.h"
#include "daemon/util/metrics.h"

/* A century, which every client's type for a duration can hold. */
#define MAX_TTL_MS (36525ull * 24 * 60 * 60 * 1000)

_Static_assert(ENVELOPE_MAX_BYTES <= HANDSHAKE_MAX_MESSAGE_BYTES,
               "routes.c checks that an answer has room for a handshake's message");

struct seal_call {
    struct api *api;
    struct request *request;
    bool sending;
    struct access access; /* Points to `service`. It has no peer. */
    char service[NAME_MAX_LENGTH + 1];
    char wanted[NAME_PATTERN_MAX_LENGTH + 1]; /* The recipient, or a pattern for the sender. */
    uint8_t context[CONTEXT_BYTES];
    uint32_t key_length; /* 0 if `open` takes any. */
    uint64_t ttl_ms;

    struct pairing_wait wait;
    bool has_waited;
    struct pool_task *task;
    uint8_t own_fingerprint[FINGERPRINT_BYTES], peer_fingerprint[FINGERPRINT_BYTES];
    struct envelope envelope;
};

/* Loop thread only. A body has one right confirmation for good, so nothing here goes stale. */
static struct confirmations confirmations;

/* The first whole second that is more than ttl_ms away, or 0 for no expiry. */
static uint64_t expiry_after(uint64_t ttl_ms, uint64_t now_ms)
{
    return ttl_ms ? (now_ms + ttl_ms) / 1000 + 1 : 0;
}

/* Needs an envelope that has not expired. Another implementation's may state any expiry. */
static uint64_t life_left_ms(const struct envelope *envelope, uint64_t now_ms)
{
    uint64_t latest = expiry_after(MAX_TTL_MS, now_ms);

    return envelope->expiry ? earlier(envelope->expiry, latest) * 1000 - now_ms : 0;
}

static enum outcome outcome_of(const struct error *error)
{
    return error->code == ERROR_CODE(BUSY) ? OUTCOME_BUSY : OUTCOME_FAILED;
}

static void end(struct seal_call *call, enum outcome outcome)
{
    call->api->metrics->handshakes[FLOW_SEAL][outcome]++;
    list_remove(&call->wait.link);
    pool_cancel(call->task);
    free(call);
}

static void on_cancel(void *call)
{
    end(call, OUTCOME_ABANDONED);
}

static void refuse(struct seal_call *call, const struct error *error)
{
    request_refuse(call->request, error);
    end(call, outcome_of(error));
}

static struct seal_ends ends_of(const struct seal_call *call, const struct identity *identity,
                                const struct peer *peer)
{
    return (struct seal_ends){identity, peer->card, peer_pairing(peer, identity), call->context};
}

static bool find_ends_again(struct seal_ends *ends, const struct seal_call *call,
                            struct error *error)
{
    const struct identity *identity = identities_find(call->api->host, call->own_fingerprint);
    const struct peer *peer = known_find_fingerprint(call->api->host, call->peer_fingerprint);

    if (!identity)
        return FAIL(error, ERROR_CODE(REVOKED), "this host's identity was retired meanwhile");
    if (!peer || !peer_pairing(peer, identity))
        return FAIL(error, ERROR_CODE(REVOKED), "the peer's card was removed or blocked meanwhile");
    *ends = ends_of(call, identity, peer);
    return known_is_confirmed(peer, error);
}

/* The clock is read only now, so that time in the queue neither shortens the life of a new
 * envelope nor lengthens that of an old one. */
static bool finish(struct key_message *message, struct ake_result *result, struct seal_call *call,
                   const struct job_list *jobs, struct error *error)
{
    struct ake_host *ake = exchanges_ake(call->api->exchanges);
    struct envelope *envelope = &call->envelope;
    uint64_t now_ms = clock_ns(CLOCK_REALTIME) / 1000000;
    struct seal_ends ends;
    struct fault fault;
    bool ok;

    if (!find_ends_again(&ends, call, error))
        return false;
    if (call->sending) {
        envelope->expiry = expiry_after(call->ttl_ms, now_ms);
        envelope->key_length = call->key_length;
        ok = seal_finish(result, envelope, ake, &ends, jobs, &fault);
    } else {
        ok = envelope_check_terms(envelope, now_ms / 1000, call->key_length, &fault) &&
             unseal_finish(result, &confirmations, envelope, &ends, jobs, &fault);
    }
    if (!ok)
        return error_from_fault(error, &fault);
    if (!grant_handshake_key(message, call->api->host, call->access, envelope->key_length, result,
                             error))
        return false;
    message->key.expires_in_ms = life_left_ms(envelope, now_ms);
    return true;
}

static void on_jobs_done(void *owner, struct job_list *jobs)
{
    struct seal_call *call = owner;
    struct ake_result result;
    struct key_message message;
    struct error error;

    call->task = NULL;
    if (finish(&message, &result, call, jobs, &error)) {
        Isokex__Sealed *sealed =
            MESSAGE(Sealed, sealed, .key = &message.key,
                    .envelope = BYTES(call->envelope.bytes, call->envelope.size));

        request_reply(call->request, call->sending ? RESPONSE(SEALED, sealed, sealed)
                                                   : RESPONSE(KEY, key, &message.key));
        end(call, OUTCOME_ESTABLISHED);
    } else {
        refuse(call, &error);
    }
    sodium_memzero(&result, sizeof result);
    sodium_memzero(&message, sizeof message);
}

static bool run_jobs(struct seal_call *call, const struct seal_ends *ends, struct error *error)
{
    struct pool *pool = call->api->host->pool;
    struct ake_host *ake = exchanges_ake(call->api->exchanges);
    uid_t user = call->access.caller->uid;
    struct job_list jobs;
    struct fault fault;

    if (!pool_admits(pool, POOL_NEW, user, error))
        return false;
    if (!(call->sending ? seal_start(&jobs, ake, ends, &fault)
                        : unseal_start(&jobs, ake, &confirmations, &call->envelope, ends, &fault)))
        return error_from_fault(error, &fault);
    memcpy(call->own_fingerprint, ends->identity->card->fingerprint, FINGERPRINT_BYTES);
    memcpy(call->peer_fingerprint, ends->peer->fingerprint, FINGERPRINT_BYTES);
    call->task = pool_run_jobs(pool, POOL_NEW, user, &jobs, on_jobs_done, call);
    return call->task || error_no_memory(error);
}

static bool pair_endorsed(struct seal_call *call, const struct peer *peer, struct error *error)
{
    if (call->has_waited)
        return FAIL(error, ERROR_CODE(BUSY),
                    "the card of %s, or this host's identity, changed meanwhile; try again",
                    QUOTE(peer->card->name));
    call->has_waited = true;
    return endorsed_pair(call->api->host, peer, call->access.caller->uid, &call->wait, error);
}

static bool suite_allowed(const struct host *host, struct suite suite, struct error *error)
{
    struct fault fault;

    return (seal_check_suite(suite, &fault) || error_from_fault(error, &fault)) &&
           suite_admit(suite, host->config->allow_insecure, CURE_DAEMON_FLAG, error);
}

static bool peer_allowed(const struct seal_call *call, const struct card *peer, struct error *error)
{
    struct access access = call->access;

    access.peer = peer->name;
    access.insecure = suite_is_insecure(peer->suite);
    return policy_permits(call->api->host, &access, error);
}

static bool begin_sealing(struct seal_call *call, struct error *error)
{
    struct host *host = call->api->host;
    const struct identity *identity;
    const struct peer *peer;

    if (!known_choose(host, call->wanted, &peer, &identity, error) ||
        !suite_allowed(host, peer->card->suite, error) || !peer_allowed(call, peer->card, error))
        return false;

    struct seal_ends ends = ends_of(call, identity, peer);
    return ends.pairing ? run_jobs(call, &ends, error) : pair_endorsed(call, peer, error);
}

static struct peer *find_sender(const struct host *host, const struct envelope *envelope,
                                struct error *error)
{
    const struct identity *own;

    for (size_t i = 0; (own = identities_in_suite(host, envelope->suite, i)); i++)
        if (memcmp(own->card->fingerprint, envelope->sender, sizeof envelope->sender) == 0)
            return FAIL_WITH(NULL, error, ERROR_CODE(HANDSHAKE_FAILED),
                             "the envelope is from this host itself; only its recipient opens it");

    struct peer *peer = known_find_sender(host, envelope->sender, error);
    if (peer && peer->card->suite.id != envelope->suite.id)
        return FAIL_WITH(NULL, error, ERROR_CODE(HANDSHAKE_FAILED),
                         "the envelope is in the suite %s, but its sender's card is in %s",
                         suite_name(envelope->suite).text, suite_name(peer->card->suite).text);
    if (peer && !identities_in_suite(host, envelope->suite, 0))
        return FAIL_WITH(NULL, error, ERROR_CODE(HANDSHAKE_FAILED),
                         "the envelope is in the suite %s, in which this host has no identity; "
                         "give the sender this host's card, and have it sealed again",
                         suite_name(envelope->suite).text);
    return peer;
}

/* The checks between the gate and the decapsulation. */
static bool envelope_wanted(const struct seal_call *call, const struct card *sender,
                            struct error *error)
{
    struct fault fault;

    return terms_match_peer(call->wanted, sender->name, error) &&
           peer_allowed(call, sender, error) &&
           (envelope_check_terms(&call->envelope, clock_unix_seconds(), call->key_length, &fault) ||
            error_from_fault(error, &fault));
}

static bool begin_opening(struct seal_call *call, struct error *error)
{
    const struct host *host = call->api->host;
    const struct envelope *envelope = &call->envelope;
    const struct identity *identity, *unpaired = NULL;
    struct peer *peer;

    if (!suite_allowed(host, envelope->suite, error) ||
        !(peer = find_sender(host, envelope, error)))
        return false;
    for (size_t i = 0; (identity = identities_in_suite(host, envelope->suite, i)); i++) {
        struct seal_ends ends = ends_of(call, identity, peer);

        if (!ends.pairing)
            unpaired = identity;
        else if (envelope_passes_gate(envelope, &ends))
            return envelope_wanted(call, peer->card, error) && run_jobs(call, &ends, error);
    }
    /* This pairing costs a group action, so spend none on claims that would be refused if true. */
    if (unpaired && peer->endorsed_until)
        return envelope_wanted(call, peer->card, error) && pair_endorsed(call, peer, error);
    if (unpaired && !pairings_require(peer, unpaired, error))
        return false;
    return FAIL(error, ERROR_CODE(HANDSHAKE_FAILED),
                "the envelope was sealed for another service or context, another host, or an "
                "identity that this host has retired; or else it was altered");
}

/* True if the call now waits, for a pairing or for its jobs. */
static bool begin(struct seal_call *call, struct error *error)
{
    return call->sending ? begin_sealing(call, error) : begin_opening(call, error);
}

static void on_paired(struct pairing_wait *wait, const struct error *failure)
{
    struct seal_call *call = container_of(wait, struct seal_call, wait);
    struct error error;

    if (failure || !begin(call, &error))
        refuse(call, failure ? failure : &error);
}

/* Checks the terms and the user's grant. `recipient` is NULL for `open`. */
static bool admit(struct seal_call *call, const struct incoming *in, const char *recipient,
                  const Isokex__Terms *given)
{
    struct terms terms = {.access = {.action = recipient ? "seal" : "open", .peer = recipient}};

    if (!terms_read(&terms, in, given) || !policy_admit(in->api->host, &terms.access, in->error))
        return false;
    call->sending = recipient != NULL;
    snprintf(call->service, sizeof call->service, "%s", terms.access.service);
    call->access = (struct access){terms.access.action, in->caller, .service = call->service};
    context_hash(call->context, PURPOSE_SEAL, call->service, terms.context);
    call->key_length = recipient || (given && given->length) ? (uint32_t)terms.length : 0;
    return true;
}

static bool read_seal(struct seal_call *call, const struct incoming *in)
{
    const Isokex__Seal *asked = in->message->seal;

    if (!admit(call, in, asked->peer, asked->terms))
        return false;
    /* A name that is cut here is still too long to be a peer's. */
    snprintf(call->wanted, sizeof call->wanted, "%s", asked->peer);
    call->ttl_ms = asked->ttl_ms;
    return call->ttl_ms <= MAX_TTL_MS ||
           FAIL(in->error, ERROR_CODE(LIMIT),
                "an envelope's ttl is at most 100 years; give none, and it never expires");
}

static bool read_open(struct seal_call *call, const struct incoming *in)
{
    const Isokex__Open *asked = in->message->open;
    struct terms sender;
    struct fault fault;

    if (!admit(call, in, NULL, asked->terms) || !terms_read_sender(&sender, asked->peer, in->error))
        return false;
    /* A valid name is a pattern that matches only itself. */
    snprintf(call->wanted, sizeof call->wanted, "%s", asked->peer);
    return ((!sender.access.peer || name_check(span_of_text(asked->peer), &fault)) &&
            envelope_read(&call->envelope, SPAN(asked->envelope.data, asked->envelope.len),
                          &fault)) ||
           error_from_fault(in->error, &fault);
}

static bool handle(const struct incoming *in,
                   bool (*read_request)(struct seal_call *call, const struct incoming *in))
{
    struct seal_call *call = malloc(sizeof *call);

    if (!call)
        return error_no_memory(in->error);
    *call = (struct seal_call){.api = in->api, .request = in->request, .wait.done = on_paired};
    if (!read_request(call, in) || !begin(call, in->error)) {
        end(call, outcome_of(in->error));
        return false;
    }
    request_defer(in->request, on_cancel, call);
    return true;
}

bool handle_seal(const struct incoming *in)
{
    return handle(in, read_seal);
}

bool handle_open(const struct incoming *in)
{
    return handle(in, read_open);
}
