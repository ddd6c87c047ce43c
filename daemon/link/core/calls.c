#include "daemon/link/core/calls.h"

#include <string.h>

#include "daemon/link/core/fair_queue.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"

/* One pass of the event loop derives about this many keys for a link, in half a millisecond. */
#define KEYS_PER_PASS 512

static struct peer_call *first_call(const struct list *queue)
{
    return list_entry_after(queue, queue, offsetof(struct peer_call, in_queue));
}

/* ---- Starting and ending ---- */

static void release_keys(struct peer_call *call)
{
    shared_keys_release(call->remote->mesh, call->ids, call->stored, call->service);
    call->stored = 0;
}

static void detach(struct peer_call *call)
{
    struct remote_peer *remote = call->remote;

    if (remote->link && remote->link->session->calls.fresh_call == call)
        remote->link->session->calls.fresh_call = NULL;
    list_remove(&call->in_queue);
    timer_remove(&call->timer);
    remote_peer_changed(remote);
}

void calls_cancel(struct peer_call *call)
{
    release_keys(call);
    detach(call);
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
    const struct remote_peer *remote = call->remote;

    FAIL_CALL(call, remote->failed_stage, remote->failure_code, "no link with \"%s\": %s",
              remote->name, remote->failure);
}

static void on_timeout(struct timer *timer)
{
    struct peer_call *call = container_of(timer, struct peer_call, timer);
    const struct remote_peer *remote = call->remote;
    const struct link *link = remote->link;

    if (!link && remote->failures && remote->failed_at >= call->started) {
        fail_unreachable(call);
        return;
    }
    if (!link && !list_empty(&remote->candidates))
        link = container_of(remote->candidates.next, struct link, in_list);

    bool in_handshake = link && link->state != LINK_CONNECTING && link->state != LINK_READY;
    FAIL_CALL(call, in_handshake ? PING_STAGE(HANDSHAKE) : PING_STAGE(CONNECT), ERROR_CODE(TIMEOUT),
              "\"%s\" did not %s within %llu ms; check its address and the network, or wait longer",
              remote->name, in_handshake ? "finish the handshake" : "answer",
              (unsigned long long)call->timeout);
}

bool calls_start(struct mesh *mesh, struct peer_call *call, const char *peer)
{
    call->started = mesh_now(mesh);
    call->stored = 0;
    call->remote = remote_peer_open(mesh, peer);
    if (!call->remote ||
        !timer_add(&mesh->timers, &call->timer, call->started + call->timeout, on_timeout))
        return false;
    list_append(&call->remote->waiting_calls, &call->in_queue);
    return true;
}

/* ---- Sending ---- */

/* Fails the call, and returns false, unless the status is KEY_STORE_OK. */
static bool check_room(struct peer_call *call, enum key_store_status status)
{
    size_t total = call->remote->mesh->limits.keys, most = earlier(total, call->quota);
    const char *verb = call->count > 1 || call->label[0] ? "would pass" : "holds";

    if (status != KEY_STORE_OK && call->count > most)
        FAIL_CALL(call, PING_STAGE(NONE), ERROR_CODE(LIMIT),
                  "a batch of %zu keys is more than the limit of %zu; ask for fewer, or raise %s",
                  call->count, most, most == total ? "max-keys" : "max-keys-per-user");
    else if (status == KEY_STORE_FULL)
        FAIL_CALL(call, PING_STAGE(NONE), ERROR_CODE(BUSY),
                  "this daemon %s its limit of %zu keys; release some, or raise max-keys", verb,
                  total);
    else if (status == KEY_STORE_OVER_QUOTA)
        FAIL_CALL(call, PING_STAGE(NONE), ERROR_CODE(BUSY),
                  "uid %u %s its limit of %zu keys; release some, or raise max-keys-per-user",
                  (unsigned)call->uid, verb, call->quota);
    else if (status != KEY_STORE_OK)
        FAIL_CALL(call, PING_STAGE(NONE), ERROR_CODE(INTERNAL), "the daemon is out of memory");
    return status == KEY_STORE_OK;
}

/* Stores our copies of the keys, or fails the call. No user learns an id before the call
 * succeeds. */
static bool make_keys(struct peer_call *call, const struct ake_result *secret,
                      const struct key_offer *offer)
{
    return check_room(call, shared_keys_derive(call->remote->mesh, call->ids, &call->stored, secret,
                                               offer, call->uid, call->quota));
}

static struct key_offer next_offer(const struct stream *out, const struct peer_call *call)
{
    struct key_offer offer = {out->number + 1, call->count, .length = call->length,
                              .ttl = call->ttl};

    memcpy(offer.service, call->service, sizeof offer.service);
    memcpy(offer.label, call->label, strlen(call->label));
    return offer;
}

static size_t numbers_taken_by(const struct peer_call *call)
{
    return call->kind == CALL_NEW ? call->count : 1;
}

static void send_probe(struct link *link, struct peer_call *call)
{
    call->sent_us = link->mesh->callbacks->stopwatch_us(link->mesh->data);
    SEND(link, BODY(PROBE),
         FIELD(Probe, probe, .number = call->number, .service = call->service,
               .ttl_ms = call->kind == CALL_FRESH ? call->ttl : 0));
}

static void send_call(struct link *link, struct peer_call *call)
{
    struct mesh *mesh = link->mesh;
    struct link_session *session = link->session;
    const struct ake_result *secret = &session->out.secret;
    struct key_offer offer = next_offer(&session->out, call);
    struct error error;

    /* Policy depends on the suite, which is not known until there is a link. */
    if (!mesh->callbacks->grants(mesh->data, secret, call->service, NULL, 1, &error)) {
        fail(call, PING_STAGE(POLICY), &error);
        return;
    }
    /* Version 1 ignores a label, so the two ends would derive different keys for one id. */
    if (call->label[0] && session->terms.version < 2) {
        FAIL_CALL(call, PING_STAGE(POLICY), ERROR_CODE(UNSUPPORTED),
                  "the daemon of \"%s\" is too old for keys with a label; upgrade it, or ask for a "
                  "key without one",
                  call->remote->name);
        return;
    }
    /* A batch or a handshake that cannot end in keys is refused before the work. */
    if ((call->count > 1 || call->kind == CALL_FRESH) &&
        !check_room(call, shared_keys_check_room(mesh, secret, call->service, call->label,
                                                 call->count, call->uid, call->quota)))
        return;
    if (call->kind == CALL_NEW && !make_keys(call, secret, &offer))
        return;
    if (call->kind == CALL_FRESH)
        session->calls.fresh_call = call;

    call->number = offer.number;
    for (size_t i = 0; i < numbers_taken_by(call); i++)
        call->last_number = stream_take_number(&session->out);
    renewal_note_use(&session->renewal);
    if (call->kind == CALL_NEW)
        coalesce_offer(link, &offer, false);
    else
        send_probe(link, call);
    list_move_to_end(&session->calls.unanswered, &call->in_queue);
    session->calls.unanswered_count += numbers_taken_by(call);
}

/* The next call that may be sent, or NULL. Users take turns, so that one user's batches do not keep
 * another's calls waiting. */
static struct peer_call *next_call(struct sent_calls *calls)
{
    bool making_fresh = calls->fresh_call || calls->fresh_offer.number;
    struct list *next = making_fresh ? NULL : fair_queue_take(&calls->fresh_queue);

    if (!next)
        next = fair_queue_take(&calls->queue);
    return next ? container_of(next, struct peer_call, in_queue) : NULL;
}

void calls_send(struct link *link)
{
    struct sent_calls *calls = &link->session->calls;
    struct peer_call *call;
    size_t work = 0;

    while ((call = first_call(&link->remote->waiting_calls)))
        if (!fair_queue_add(call->kind == CALL_FRESH ? &calls->fresh_queue : &calls->queue,
                            call->uid, &call->in_queue))
            (void)check_room(call, KEY_STORE_NO_MEMORY);

    while (work < KEYS_PER_PASS && calls->unanswered_count + MAX_BATCH_KEYS <= MAX_UNANSWERED &&
           (call = next_call(calls))) {
        work += numbers_taken_by(call);
        send_call(link, call);
    }
    if (work >= KEYS_PER_PASS)
        remote_peer_continue_soon(link->remote);
}

/* The peer has accepted the call's Probe, so send the Offer and start the handshake. */
static void offer_fresh_key(struct link *link, struct peer_call *call)
{
    struct sent_calls *calls = &link->session->calls;
    struct stream *out = &link->session->out;

    list_remove(&call->in_queue);
    calls->fresh_offer = next_offer(out, call);
    call->number = stream_take_number(out);
    coalesce_offer(link, &calls->fresh_offer, true);
    link_handshake_set_fresh_context(&calls->fresh_handshake, out);
    link_handshake_start(&calls->fresh_handshake, &call->uid);
}

static void on_fresh_secret(struct link *link, const struct ake_result *secret)
{
    struct sent_calls *calls = &link->session->calls;

    link_derive_id(calls->fresh_id, secret->master, secret->own_fingerprint,
                   calls->fresh_offer.number);
    if (calls->fresh_call)
        (void)make_keys(calls->fresh_call, secret, &calls->fresh_offer);
}

void calls_init(struct link *link)
{
    static const struct link_handshake_kind kind = {"fresh", BODY(FRESH_INITIATOR),
                                                    .established = on_fresh_secret};

    link->session->calls.fresh_handshake = (struct link_handshake){link, .kind = &kind};
}

/* ---- Answers ---- */

static void succeed(struct mesh *mesh, struct peer_call *call)
{
    struct key_view keys[MAX_BATCH_KEYS];
    struct call_result result = {.peer = call->remote->name, .keys = keys};
    size_t count = call->count;

    if (call->kind == CALL_PING) {
        result.round_trip_us = mesh->callbacks->stopwatch_us(mesh->data) - call->sent_us;
    } else if (shared_keys_get(mesh, keys, call->ids, count, call->service) < count) {
        FAIL_CALL(call, PING_STAGE(NONE), ERROR_CODE(TIMEOUT),
                  "the key expired before \"%s\" confirmed it; ask for a longer lifetime (ttl)",
                  call->remote->name);
        return;
    }
    mesh->figures.keys_made += count;
    detach(call);
    if (call->done(call, &result))
        return;
    /* `done` may have freed the call, and its ids. */
    for (size_t i = 0; i < count; i++)
        shared_keys_release(mesh, keys[i].id, 1, keys[i].origin->service);
}

static void conclude(struct peer_call *call, Isokex__Link__Answer__Verdict verdict)
{
    const char *peer = call->remote->name;

    if (verdict == VERDICT(ACCEPTED))
        succeed(call->remote->mesh, call);
    else if (verdict == VERDICT(DENIED))
        FAIL_CALL(call, PING_STAGE(POLICY), ERROR_CODE(DENIED),
                  "\"%s\" does not grant the service \"%s\" to this host; see [service %s] in its "
                  "config",
                  peer, call->service, call->service);
    else if (verdict == VERDICT(TTL_TOO_LONG))
        FAIL_CALL(call, PING_STAGE(POLICY), ERROR_CODE(LIMIT),
                  "\"%s\" does not keep keys that long; ask for a shorter lifetime (ttl), or raise "
                  "max-key-ttl there",
                  peer);
    else
        FAIL_CALL(call, PING_STAGE(POLICY), ERROR_CODE(BUSY),
                  "\"%s\" has no room for %s; release some, or raise max-keys and "
                  "max-keys-per-peer there; a [service %s] section there may also help",
                  peer, call->count > 1 ? "the whole batch" : "another key", call->service);
}

static bool take_fresh_answer(struct link *link, Isokex__Link__Answer__Verdict verdict)
{
    struct sent_calls *calls = &link->session->calls;

    /* Only a refusal may come before the handshake has ended, and only from version 2 on. */
    if (calls->fresh_handshake.running &&
        (verdict == VERDICT(ACCEPTED) || link->session->terms.version < 2))
        return false;
    link_handshake_cancel(&calls->fresh_handshake);
    calls->fresh_offer.number = 0;
    remote_peer_changed(link->remote);
    if (calls->fresh_call)
        conclude(calls->fresh_call, verdict);
    else if (verdict == VERDICT(ACCEPTED))
        coalesce_release(link, calls->fresh_id, calls->fresh_offer.service);
    return true;
}

bool calls_on_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict)
{
    struct sent_calls *calls = &link->session->calls;
    struct peer_call *call = first_call(&calls->unanswered);

    if (number == calls->fresh_offer.number)
        return take_fresh_answer(link, verdict);

    /* Answers come in order. A number below the oldest call's belongs to a call that has ended. */
    if (!calls->unanswered_count || number <= calls->answered ||
        number > (call ? call->number : link->session->out.number))
        return false;
    calls->answered = number;
    calls->unanswered_count--;
    remote_peer_changed(link->remote);
    if (!call || call->number != number)
        return true;
    if (call->kind == CALL_FRESH && verdict == VERDICT(ACCEPTED))
        offer_fresh_key(link, call);
    else if (number < call->last_number && verdict == VERDICT(ACCEPTED))
        call->number++;
    else
        conclude(call, verdict);
    return true;
}

/* ---- Without a link ---- */

static void requeue(struct peer_call *call)
{
    release_keys(call);
    list_remove(&call->in_queue);
    list_prepend(&call->remote->waiting_calls, &call->in_queue);
}

void calls_requeue(struct link *link)
{
    struct sent_calls *calls = &link->session->calls;

    for (struct list *node;
         (node = fair_queue_take(&calls->queue)) || (node = fair_queue_take(&calls->fresh_queue));)
        list_append(&link->remote->waiting_calls, node);
    while (!list_empty(&calls->unanswered))
        requeue(container_of(calls->unanswered.previous, struct peer_call, in_queue));
    if (calls->fresh_call)
        requeue(calls->fresh_call);
    calls->fresh_call = NULL;
}

void calls_give_up(struct remote_peer *remote, bool all)
{
    uint64_t now = all ? NEVER : mesh_now(remote->mesh);

    list_for_each_entry(struct peer_call, call, &remote->waiting_calls, in_queue)
        if (now >= call->started + call->patience)
            fail_unreachable(call);
}

void calls_revoke(struct remote_peer *remote)
{
    for (struct peer_call *call; (call = first_call(&remote->waiting_calls));)
        FAIL_CALL(call, PING_STAGE(POLICY), ERROR_CODE(REVOKED), "the peer \"%s\" has been removed",
                  remote->name);
}
