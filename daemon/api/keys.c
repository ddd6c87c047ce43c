/* Keys by id, and `ping`. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "daemon/api/grant.h"
#include "daemon/api/handlers.h"
#include "daemon/link/core/calls.h"
#include "daemon/link/service.h"
#include "daemon/pool/pool.h"
#include "daemon/trust/peers.h"

/* How long a call without a timeout of its own keeps dialling: enough for the peer to restart. */
#define DEFAULT_PATIENCE_MS 2000

struct pending_call {
    struct peer_call call;
    const struct api *api;
    struct request *request;
};

static bool reply_with_key(struct host *host, struct request *request, const char *action,
                           const struct key_view *view, struct error *error)
{
    struct access access = {.action = action, .caller = request_caller(request)};
    struct key_message message;

    return grant_link_key(&message, host, access, view, error) &&
           request_reply(request, RESPONSE(KEY, key, &message.key));
}

/* ---- Calls to the peer ---- */

static void on_cancel(void *owner)
{
    struct pending_call *pending = owner;

    calls_cancel(&pending->call);
    links_wake(pending->api->links);
    free(pending);
}

static bool start_call(const struct incoming *in, const struct peer_call *call,
                       const struct access *access, uint32_t timeout_ms)
{
    struct pending_call *pending = malloc(sizeof *pending);

    if (!pending)
        return error_no_memory(in->error);
    *pending = (struct pending_call){*call, in->api, in->request};
    memcpy(pending->call.service, access->service, strlen(access->service));
    pending->call.timeout = timeout_ms ? timeout_ms : in->api->host->config->link_timeout_ms;
    if (!calls_start(links_wake(in->api->links), &pending->call, access->peer)) {
        free(pending);
        return error_no_memory(in->error);
    }
    request_defer(in->request, on_cancel, pending);
    return true;
}

static bool on_key(struct peer_call *call, const struct call_result *result)
{
    struct pending_call *pending = container_of(call, struct pending_call, call);
    struct error error;
    bool delivered = !result->error && reply_with_key(pending->api->host, pending->request, "new",
                                                      &result->key, &error);

    if (!delivered)
        request_refuse(pending->request, result->error ? result->error : &error);
    free(pending);
    return delivered;
}

static bool read_ttl(uint64_t *ttl, uint64_t asked, const struct config *config,
                     struct error *error)
{
    uint64_t longest = earlier(config->max_key_ttl_ms, LINK_MAX_PERIOD_MS);

    *ttl = asked ? asked : earlier(config->key_ttl_ms, longest);
    return *ttl <= longest ||
           FAIL(error, ERROR_CODE(LIMIT),
                "a key by id lives at most %" PRIu64 " ms; ask for less, or raise max-key-ttl",
                longest);
}

bool handle_key_new(const struct incoming *in)
{
    const Isokex__NewKey *asked = in->message->key_new;
    struct host *host = in->api->host;
    struct access access = {"new", in->caller, .service = asked->service, .peer = asked->peer};
    struct peer_call call = {
        .kind = asked->fresh ? CALL_FRESH : CALL_NEW,
        .uid = in->caller->uid,
        .quota = in->caller->is_owner ? SIZE_MAX : host->config->max_keys_per_user,
        .patience = asked->timeout_ms ? asked->timeout_ms : DEFAULT_PATIENCE_MS,
        .done = on_key,
    };

    return grant_read_length(&call.length, asked->length, in->error) &&
           read_ttl(&call.ttl, asked->ttl_ms, host->config, in->error) &&
           grant_admit_with_peer(host, &access, in->error) &&
           (!asked->fresh || pool_admits(host->pool, POOL_NEW, in->caller->uid, in->error)) &&
           start_call(in, &call, &access, asked->timeout_ms);
}

static bool reply_to_ping(struct request *request, const char *address,
                          const struct call_result *result)
{
    Isokex__PingReply reply = ISOKEX__PING_REPLY__INIT;

    if (result->error) {
        reply.failed = result->stage;
        reply.detail = (char *)result->error->text;
    }
    reply.address = (char *)address;
    reply.round_trip_us = result->round_trip_us;
    return request_reply(request, RESPONSE(PING, ping, &reply));
}

static bool on_pong(struct peer_call *call, const struct call_result *result)
{
    struct pending_call *pending = container_of(call, struct pending_call, call);

    reply_to_ping(pending->request, peers_address(pending->api->host, result->peer), result);
    free(pending);
    return true;
}

bool handle_ping(const struct incoming *in)
{
    const Isokex__Ping *asked = in->message->ping;
    struct access access = {"ping", in->caller, .service = asked->service, .peer = asked->peer};
    struct peer_call call = {.kind = CALL_PING, .done = on_pong};

    if (grant_admit_with_peer(in->api->host, &access, in->error))
        return start_call(in, &call, &access, asked->timeout_ms);
    /* To a ping, a refusal by the policy is an answer and not an error. */
    return (in->error->code == ERROR_CODE(DENIED) || in->error->code == ERROR_CODE(INSECURE)) &&
           reply_to_ping(in->request, NULL,
                         &(struct call_result){.error = in->error,
                                               .stage = ISOKEX__PING_REPLY__STAGE__POLICY});
}

/* ---- Keys that are here ---- */

/* The policy comes first, so that an outsider does not learn which ids there are. */
static bool pick_key(struct key_view *view, const struct incoming *in, const char *action,
                     const Isokex__PickKey *asked)
{
    struct access access = {action, in->caller, .service = policy_service_name(asked->service)};

    if (!policy_admit(in->api->host, &access, in->error))
        return false;
    if (asked->id.len != LINK_ID_BYTES)
        return FAIL(in->error, ERROR_CODE(INVALID), "a key id has %d bytes, not %zu", LINK_ID_BYTES,
                    asked->id.len);
    return shared_keys_get(links_mesh(in->api->links), view, asked->id.data, access.service) ||
           FAIL(in->error, ERROR_CODE(NOT_FOUND),
                "the service %s has no key with this id: it has expired, was released, belongs to "
                "another service or was lost in a restart; ask for a new one",
                QUOTE(access.service));
}

bool handle_key_get(const struct incoming *in)
{
    struct key_view view;

    return pick_key(&view, in, "get", in->message->key_get) &&
           reply_with_key(in->api->host, in->request, "get", &view, in->error);
}

/* Only someone who could get a key may release it. */
bool handle_key_release(const struct incoming *in)
{
    struct access access = {.action = "release", .caller = in->caller};
    struct key_message unsent;
    struct key_view view;

    if (!pick_key(&view, in, access.action, in->message->key_release) ||
        !grant_link_key(&unsent, in->api->host, access, &view, in->error))
        return false;
    shared_keys_release(links_wake(in->api->links), view.id, view.label->service);
    return request_done(in->request);
}
