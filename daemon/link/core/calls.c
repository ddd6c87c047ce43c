/* The near end of `new` and `ping`. A call waits for a link, is sent, and is answered; if the link
 * breaks first, it starts again on the next one, under another id.
 *
 * A call for a fresh key is first sent as a Probe, so that a refusal costs neither end a handshake.
 */
#include <string.h>

#include "daemon/link/core/internal.h"

static void forget_key(struct mesh *mesh, struct peer_call *call)
{
    if (call->has_key)
        shared_keys_release(mesh, call->id, call->service);
    call->has_key = false;
}

static void detach(struct mesh *mesh, struct peer_call *call)
{
    struct remote *remote = call->remote;

    if (remote->link && remote->link->session->fresh_call == call)
        remote->link->session->fresh_call = NULL;
    list_remove(&call->in_queue);
    timer_remove(mesh, &call->timer);
    remote_changed(remote);
}

void calls_cancel(struct peer_call *call)
{
    struct mesh *mesh = call->remote->mesh;

    forget_key(mesh, call);
    detach(mesh, call);
}

static void fail(struct peer_call *call, Isokex__PingReply__Stage stage, const struct error *error)
{
    struct call_result result = {.peer = call->remote->name, .error = error, .stage = stage};

    calls_cancel(call);
    (void)call->done(call, &result);
}

#define FAIL_CALL(call, stage, code, ...)                                                          \
    do {                                                                                           \
        struct error error_;                                                                       \
        error_set(&error_, code, __VA_ARGS__);                                                     \
        fail(call, stage, &error_);                                                                \
    } while (0)

static void fail_unreachable(struct peer_call *call)
{
    const struct remote *remote = call->remote;

    FAIL_CALL(call, remote->failed_stage, remote->failure_code, "no link with \"%s\": %s",
              remote->name, remote->failure);
}

static void on_timeout(struct mesh *mesh, struct timer *timer)
{
    struct peer_call *call = container_of(timer, struct peer_call, timer);
    const struct remote *remote = call->remote;
    const struct link *link = remote->link;

    (void)mesh;
    if (!link && remote->failures && remote->failed_at >= call->started) {
        fail_unreachable(call);
        return;
    }
    if (!link && !list_empty(&remote->candidates))
        link = container_of(remote->candidates.next, struct link, in_owner);

    bool shaking = link && link->state != LINK_CONNECTING && link->state != LINK_READY;
    FAIL_CALL(call, shaking ? STAGE(HANDSHAKE) : STAGE(CONNECT), CODE(TIMEOUT),
              "\"%s\" did not %s within %llu ms; check its address and the network, or wait longer",
              remote->name, shaking ? "finish the handshake" : "answer",
              (unsigned long long)call->timeout);
}

bool calls_start(struct mesh *mesh, struct peer_call *call, const char *peer)
{
    call->started = mesh_now(mesh);
    call->has_key = false;
    call->remote = remote_open(mesh, peer);
    if (!call->remote || !timer_add(mesh, &call->timer, call->started + call->timeout, on_timeout))
        return false;
    list_append(&call->remote->waiting, &call->in_queue);
    return true;
}

/* ---- Sending ---- */

/* Fails the call unless the status is STORE_OK. */
static bool check_room(struct peer_call *call, enum store_status status)
{
    const struct mesh *mesh = call->remote->mesh;

    switch (status) {
    case STORE_OK:
        return true;
    case STORE_FULL:
        FAIL_CALL(call, STAGE(NONE), CODE(BUSY),
                  "this daemon holds %zu keys by id; release some, or raise max-keys",
                  mesh->limits.keys);
        return false;
    case STORE_OVER_QUOTA:
        FAIL_CALL(call, STAGE(NONE), CODE(BUSY),
                  "uid %u holds %zu keys by id; release some, or raise max-keys-per-user",
                  (unsigned)call->uid, call->quota);
        return false;
    default:
        FAIL_CALL(call, STAGE(NONE), CODE(INTERNAL), "the daemon is out of memory");
        return false;
    }
}

/* Stores our copy, unknown to anyone until the call succeeds. Else fails the call. */
static bool make_key(struct peer_call *call, const struct ake_result *secret,
                     const struct offer *offer)
{
    struct key_entry *entry;

    if (!check_room(call,
                    key_derive(call->remote->mesh, &entry, secret, offer, call->uid, call->quota)))
        return false;
    memcpy(call->id, entry->id, LINK_ID_BYTES);
    call->has_key = true;
    return true;
}

static struct offer next_offer(const struct session *session, const struct peer_call *call)
{
    struct offer offer = {
        .number = session->out.number + 1, .length = call->length, .ttl = call->ttl};

    memcpy(offer.service, call->service, sizeof offer.service);
    return offer;
}

static void send_probe(struct link *link, struct peer_call *call)
{
    Isokex__Link__Probe probe = ISOKEX__LINK__PROBE__INIT;

    probe.number = call->number;
    probe.service = call->service;
    probe.ttl_ms = call->kind == CALL_FRESH ? call->ttl : 0;
    call->sent_us = link->mesh->operations->stopwatch_us(link->mesh->world);
    SEND(link, PROBE, probe, &probe);
}

static void send_call(struct link *link, struct peer_call *call)
{
    struct mesh *mesh = link->mesh;
    struct session *session = link->session;
    struct offer offer = next_offer(session, call);
    struct error error;

    /* Only now is the suite known. */
    if (!mesh->operations->grants(mesh->world, &session->out.secret, call->service, NULL, &error)) {
        fail(call, STAGE(POLICY), &error);
        return;
    }
    if (call->kind == CALL_NEW && !make_key(call, &session->out.secret, &offer))
        return;
    if (call->kind == CALL_FRESH) {
        if (!check_room(call, key_has_room(mesh, &session->out.secret, call->service, call->uid,
                                           call->quota)))
            return;
        session->fresh_call = call;
    }

    call->number = session->out.number = offer.number;
    session->used = true;
    if (call->kind == CALL_NEW)
        send_offer(link, &offer, false);
    else
        send_probe(link, call);
    list_remove(&call->in_queue);
    list_append(&link->remote->unanswered, &call->in_queue);
    session->unanswered++;
}

/* The peer has accepted the call's Probe. */
static void offer_afresh(struct link *link, struct peer_call *call)
{
    struct session *session = link->session;

    list_remove(&call->in_queue);
    session->own_offer = next_offer(session, call);
    call->number = session->out.number = session->own_offer.number;
    send_offer(link, &session->own_offer, true);
    fresh_bind(&session->own_fresh, &session->out);
    channel_initiate(&session->own_fresh, &call->uid);
}

static struct peer_call *first_call(const struct list *queue)
{
    return list_empty(queue) ? NULL : container_of(queue->next, struct peer_call, in_queue);
}

/* The next call that may be sent, or NULL. Calls for fresh keys first wait for their user's turn.
 */
static struct peer_call *next_call(struct remote *remote)
{
    struct session *session = remote->link->session;
    struct peer_call *call;

    while ((call = first_call(&remote->waiting)) && call->kind == CALL_FRESH)
        if (!fair_queue_add(&session->fresh_turns, call))
            FAIL_CALL(call, STAGE(NONE), CODE(INTERNAL), "the daemon is out of memory");

    bool fresh_is_busy = session->fresh_call || session->own_offer.number;
    struct peer_call *fresh = fresh_is_busy ? NULL : fair_queue_take(&session->fresh_turns);
    return fresh ? fresh : call;
}

void calls_send(struct remote *remote)
{
    struct peer_call *call;

    while (remote->link->session->unanswered < MAX_UNANSWERED && (call = next_call(remote)))
        send_call(remote->link, call);
}

static void send_fresh(struct link *link, const uint8_t *message, size_t size)
{
    SEND(link, FRESH_INITIATOR, fresh_initiator, {size, (uint8_t *)message});
}

static void on_fresh(struct link *link, const struct ake_result *secret)
{
    struct session *session = link->session;

    link_derive_id(session->fresh_id, secret->master, secret->own_fingerprint,
                   session->own_offer.number);
    if (session->fresh_call)
        (void)make_key(session->fresh_call, secret, &session->own_offer);
}

void calls_init(struct link *link)
{
    list_init(&link->session->fresh_turns);
    link->session->own_fresh =
        (struct link_handshake){.link = link, .send = send_fresh, .established = on_fresh};
}

/* ---- Answers ---- */

static void succeed(struct mesh *mesh, struct peer_call *call)
{
    struct call_result result = {.peer = call->remote->name};

    if (call->kind == CALL_PING) {
        result.round_trip_us = mesh->operations->stopwatch_us(mesh->world) - call->sent_us;
    } else if (shared_keys_get(mesh, &result.key, call->id, call->service)) {
        mesh->figures.keys_made++;
    } else {
        FAIL_CALL(call, STAGE(NONE), CODE(TIMEOUT),
                  "the key expired before \"%s\" confirmed it; ask for a longer life",
                  call->remote->name);
        return;
    }
    detach(mesh, call);
    if (!call->done(call, &result) && result.key.id)
        shared_keys_release(mesh, result.key.id, result.key.label->service);
}

static void conclude(struct peer_call *call, Isokex__Link__Answer__Verdict verdict)
{
    const char *peer = call->remote->name;

    if (verdict == VERDICT(ACCEPTED))
        succeed(call->remote->mesh, call);
    else if (verdict == VERDICT(DENIED))
        FAIL_CALL(call, STAGE(POLICY), CODE(DENIED),
                  "\"%s\" does not grant the service \"%s\" to this host; see [service %s] in its "
                  "config",
                  peer, call->service, call->service);
    else if (verdict == VERDICT(TTL_TOO_LONG))
        FAIL_CALL(call, STAGE(POLICY), CODE(LIMIT),
                  "\"%s\" keeps no key that long; ask for less, or raise max-key-ttl there", peer);
    else
        FAIL_CALL(call, STAGE(POLICY), CODE(BUSY),
                  "\"%s\" has no room for another key; release some, or raise max-keys and "
                  "max-keys-per-peer there; a [service %s] section there may also help",
                  peer, call->service);
}

static bool take_fresh_answer(struct link *link, Isokex__Link__Answer__Verdict verdict)
{
    struct session *session = link->session;

    if (session->own_fresh.handshake && (verdict == VERDICT(ACCEPTED) || session->version < 2))
        return false;
    channel_cancel(&session->own_fresh);
    session->own_offer.number = 0;
    remote_changed(link->remote);
    if (session->fresh_call)
        conclude(session->fresh_call, verdict);
    else if (verdict == VERDICT(ACCEPTED))
        send_release(link, session->fresh_id, session->own_offer.service);
    return true;
}

bool calls_on_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict)
{
    struct session *session = link->session;
    struct peer_call *call = first_call(&link->remote->unanswered);

    if (number == session->own_offer.number)
        return take_fresh_answer(link, verdict);

    /* A number below the first call's is that of a call that has ended meanwhile. */
    if (!session->unanswered || number <= session->answered ||
        number > (call ? call->number : session->out.number))
        return false;
    session->answered = number;
    session->unanswered--;
    remote_changed(link->remote);
    if (!call || call->number != number)
        return true;
    if (call->kind == CALL_FRESH && verdict == VERDICT(ACCEPTED))
        offer_afresh(link, call);
    else
        conclude(call, verdict);
    return true;
}

/* ---- Without a link ---- */

static void requeue(struct peer_call *call)
{
    forget_key(call->remote->mesh, call);
    list_remove(&call->in_queue);
    list_prepend(&call->remote->waiting, &call->in_queue);
}

void calls_requeue(struct remote *remote, struct session *session)
{
    for (struct peer_call *call; (call = fair_queue_take(&session->fresh_turns));)
        list_append(&remote->waiting, &call->in_queue);
    while (!list_empty(&remote->unanswered))
        requeue(container_of(remote->unanswered.previous, struct peer_call, in_queue));
    if (session->fresh_call)
        requeue(session->fresh_call);
    session->fresh_call = NULL;
}

void calls_give_up(struct remote *remote, bool all)
{
    uint64_t now = all ? NEVER : mesh_now(remote->mesh);

    list_for_each(node, &remote->waiting) {
        struct peer_call *call = container_of(node, struct peer_call, in_queue);

        if (now >= call->started + call->patience)
            fail_unreachable(call);
    }
}

void calls_revoke(struct remote *remote)
{
    struct peer_call *call;

    while ((call = first_call(&remote->waiting)))
        FAIL_CALL(call, STAGE(POLICY), CODE(REVOKED), "the peer \"%s\" has been removed",
                  remote->name);
}
