/* key_new, key_get, key_release and ping. */
#include "daemon/api/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "daemon/api/grant.h"
#include "daemon/link/core/calls.h"
#include "daemon/pool/pool.h"

/* Without a timeout of its own, a call rides out a peer's restart but not its absence. */
#define DEFAULT_PATIENCE_MS 2000

struct pending {
    struct peer_call call;
    struct links *links;
    struct request *request;
};

bool admit_with_peer(struct host *host, struct access *access, struct error *error)
{
    const struct peer *peer = peers_find(host, access->peer);

    access->service = policy_service_name(access->service);
    access->insecure = peer && suite_is_insecure(peer->card->suite);
    if (!policy_admit(host, access, error))
        return false;
    return peer ||
           FAIL(error, ERROR_CODE(NOT_FOUND),
                "no peer named %s; add its card with: isokex peer add CARD", QUOTE(access->peer));
}

bool read_length(size_t *length, uint32_t asked, struct error *error)
{
    *length = asked ? asked : KEY_DEFAULT_BYTES;
    return (*length >= KEY_MIN_BYTES && *length <= KEY_MAX_BYTES) ||
           FAIL(error, ERROR_CODE(INVALID), "a key has %d to %d bytes, not %" PRIu32, KEY_MIN_BYTES,
                KEY_MAX_BYTES, asked);
}

static struct access access_to(const struct key_label *label, const struct request *request,
                               const char *action)
{
    return (struct access){action, request_caller(request), .service = label->service};
}

bool grant_key(struct key_message *message, struct host *host, const struct request *request,
               const char *action, const struct key_view *view, struct error *error)
{
    key_label_proof(&message->proof, view->label);
    if (!handover_key(&message->key, &message->suite, host, access_to(view->label, request, action),
                      &message->proof, error))
        return false;
    message->key.id = (ProtobufCBinaryData){LINK_ID_BYTES, (uint8_t *)view->id};
    message->key.key = (ProtobufCBinaryData){view->length, (uint8_t *)view->key};
    message->key.expires_in_ms = view->expires_in;
    message->key.made_here = view->label->maker != MADE_BY_PEER;
    return true;
}

/* Ends the request either way. */
static bool reply_with_key(struct host *host, struct request *request, const char *action,
                           const struct key_view *view)
{
    struct key_message message;
    struct error error;

    if (!grant_key(&message, host, request, action, view, &error)) {
        request_refuse(request, &error);
        return false;
    }
    REQUEST_REPLY(request, KEY, key, &message.key);
    return true;
}

/* ---- Calls to the peer ---- */

static void on_cancel(void *owner)
{
    struct pending *pending = owner;

    calls_cancel(&pending->call);
    links_wake(pending->links);
    free(pending);
}

static bool start_call(struct daemon *daemon, struct request *request, const struct peer_call *call,
                       const struct access *access, uint32_t timeout_ms, struct error *error)
{
    struct pending *pending = malloc(sizeof *pending);

    if (!pending)
        return error_no_memory(error);
    *pending = (struct pending){*call, daemon->links, request};
    memcpy(pending->call.service, access->service, strlen(access->service));
    pending->call.timeout = timeout_ms ? timeout_ms : host_config(daemon->host)->link_timeout_ms;
    links_wake(daemon->links);
    if (!calls_start(daemon->links->mesh, &pending->call, access->peer)) {
        free(pending);
        return error_no_memory(error);
    }
    request_defer(request, on_cancel, pending);
    return true;
}

static bool on_key(struct peer_call *call, const struct call_result *result)
{
    struct pending *pending = container_of(call, struct pending, call);
    bool delivered = false;

    if (result->error)
        request_refuse(pending->request, result->error);
    else
        delivered =
            reply_with_key(pending->links->daemon->host, pending->request, "new", &result->key);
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

void links_handle_key_new(struct daemon *daemon, struct request *request,
                          const Isokex__Request *message)
{
    const Isokex__NewKey *asked = message->key_new;
    const struct config *config = host_config(daemon->host);
    const struct credentials *caller = request_caller(request);
    struct access access = {"new", caller, .service = asked->service, .peer = asked->peer};
    struct peer_call call = {
        .kind = asked->fresh ? CALL_FRESH : CALL_NEW,
        .uid = caller->uid,
        .quota = caller->is_owner ? SIZE_MAX : config->max_keys_per_user,
        .patience = asked->timeout_ms ? asked->timeout_ms : DEFAULT_PATIENCE_MS,
        .done = on_key,
    };
    struct error error;

    if (!read_length(&call.length, asked->length, &error) ||
        !read_ttl(&call.ttl, asked->ttl_ms, config, &error) ||
        !admit_with_peer(daemon->host, &access, &error) ||
        (asked->fresh && !pool_admits(daemon->pool, POOL_NEW, caller->uid, &error)) ||
        !start_call(daemon, request, &call, &access, asked->timeout_ms, &error))
        request_refuse(request, &error);
}

static void reply_to_ping(struct request *request, const char *address,
                          const struct call_result *result)
{
    Isokex__PingReply reply = ISOKEX__PING_REPLY__INIT;

    if (result->error) {
        reply.failed = result->stage;
        reply.detail = (char *)result->error->text;
    }
    if (address)
        reply.address = (char *)address;
    reply.round_trip_us = result->round_trip_us;
    REQUEST_REPLY(request, PING, ping, &reply);
}

static bool on_pong(struct peer_call *call, const struct call_result *result)
{
    struct pending *pending = container_of(call, struct pending, call);

    reply_to_ping(pending->request, peer_address(pending->links->daemon->host, result->peer),
                  result);
    free(pending);
    return true;
}

void links_handle_ping(struct daemon *daemon, struct request *request,
                       const Isokex__Request *message)
{
    const Isokex__Ping *asked = message->ping;
    struct access access = {"ping", request_caller(request), .service = asked->service,
                            .peer = asked->peer};
    struct peer_call call = {.kind = CALL_PING, .done = on_pong};
    struct error error;

    if (admit_with_peer(daemon->host, &access, &error) &&
        start_call(daemon, request, &call, &access, asked->timeout_ms, &error))
        return;
    if (error.code == ERROR_CODE(DENIED) || error.code == ERROR_CODE(INSECURE))
        reply_to_ping(
            request, NULL,
            &(struct call_result){.error = &error, .stage = ISOKEX__PING_REPLY__STAGE__POLICY});
    else
        request_refuse(request, &error);
}

/* ---- Keys that are here ---- */

/* The policy comes first, so that an outsider does not learn which ids there are. */
static bool pick_key(struct key_view *view, struct daemon *daemon, const struct request *request,
                     const char *action, const Isokex__PickKey *asked, struct error *error)
{
    struct access access = {action, request_caller(request),
                            .service = policy_service_name(asked->service)};

    if (!policy_admit(daemon->host, &access, error))
        return false;
    if (asked->id.len != LINK_ID_BYTES)
        return FAIL(error, ERROR_CODE(INVALID), "a key id has %d bytes, not %zu", LINK_ID_BYTES,
                    asked->id.len);
    return shared_keys_get(daemon->links->mesh, view, asked->id.data, access.service) ||
           FAIL(error, ERROR_CODE(NOT_FOUND),
                "the service %s has no key with this id: it has expired, was released, belongs to "
                "another service or was lost in a restart; ask for a new one",
                QUOTE(access.service));
}

void links_handle_key_get(struct daemon *daemon, struct request *request,
                          const Isokex__Request *message)
{
    struct key_view view;
    struct error error;

    if (pick_key(&view, daemon, request, "get", message->key_get, &error))
        (void)reply_with_key(daemon->host, request, "get", &view);
    else
        request_refuse(request, &error);
}

void links_handle_key_release(struct daemon *daemon, struct request *request,
                              const Isokex__Request *message)
{
    struct key_view view;
    struct error error;

    if (pick_key(&view, daemon, request, "release", message->key_release, &error)) {
        struct ake_result proof;

        key_label_proof(&proof, view.label);
        if (handover_allowed(daemon->host, access_to(view.label, request, "release"), &proof,
                             &error)) {
            shared_keys_release(daemon->links->mesh, view.id, view.label->service);
            links_wake(daemon->links);
            request_done(request);
            return;
        }
    }
    request_refuse(request, &error);
}
