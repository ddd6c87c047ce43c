#include "libclient/watch.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/utf8.h"
#include "libclient/request.h"

#define RESUBSCRIBE_DELAY_MS 250
#define MAX_PROBLEM 200

/* How long past a key's life we wait for the daemon to say that it expired. */
#define EXPIRY_GRACE_MS 1000

bool watch_is_of_grant(const isokex_call *call)
{
    return call->expected == ISOKEX__RESPONSE__BODY_GRANT;
}

void watch_expire(isokex_call *call)
{
    if (!call->watch.live)
        return;
    call->watch.live = false;
    call->deadline = NEVER;
    struct reply *reply = reply_new();
    if (!reply) {
        call_fail(call, ISOKEX_NO_MEMORY, "%s", isokex_error(NULL));
        return;
    }
    if (!watch_is_of_grant(call)) {
        memcpy(reply->expired_epoch, call->watch.epoch, EPOCH_SIZE);
        reply->event =
            (struct isokex_event){ISOKEX_EVENT_EXPIRED, {reply->expired_epoch, EPOCH_SIZE}};
    }
    call_deliver(call, reply);
}

static void send_report(const isokex_call *call, const char *problem)
{
    Isokex__WatchReport *report =
        MESSAGE(WatchReport, watch_report, .watch = call->id, .problem = (char *)problem);
    call_send_detached(call->client, REQUEST(WATCH_REPORT, watch_report, report));
}

void isokex_watch_report(isokex_call *watch, const char *problem)
{
    if (!watch || !watch->is_watch || watch_is_of_grant(watch) ||
        (!problem && !watch->watch.problem))
        return;
    /* We keep a copy, because a daemon that restarts must be told again. */
    char *copy = problem ? strndup(problem, MAX_PROBLEM) : NULL;
    if (problem && !copy)
        return;
    if (copy)
        utf8_repair(copy);
    free(watch->watch.problem);
    watch->watch.problem = copy;
    if (watch->state == CALL_WATCHING)
        send_report(watch, copy);
}

static void receive_error(isokex_call *call, const struct reply *reply)
{
    enum isokex_code code = reply_error_code(reply);
    /* A daemon that is stopping, or that is too busy to take a watch back, is asked again later. */
    bool temporary = code == ISOKEX_CANCELLED || (code == ISOKEX_BUSY && call->watch.accepted);
    call_set_state(call, CALL_PARKED);
    if (!temporary) {
        /* An unconfirmed grant would say that the daemon is away. The failure says it all. */
        if (watch_is_of_grant(call))
            call->watch.live = false;
        call_fail(call, code, "%s", reply->response->error->message);
        return;
    }
    watch_expire(call);
    if (call->state == CALL_PARKED)
        call_set_deadline(call, clock_now_ms() + RESUBSCRIBE_DELAY_MS);
}

/* Returns whether the caller should see the event. */
static bool receive_event(isokex_call *call, const struct reply *reply)
{
    struct client_watch *watch = &call->watch;
    const struct isokex_bytes *epoch = &reply->event.epoch;
    bool known = watch->has_epoch && epoch->size == EPOCH_SIZE &&
                 memcmp(epoch->data, watch->epoch, EPOCH_SIZE) == 0;
    switch (reply->event.kind) {
    case ISOKEX_EVENT_NEW:
        if (known)
            return false;
        memcpy(watch->epoch, epoch->data, EPOCH_SIZE);
        watch->has_epoch = watch->live = true;
        uint64_t life = reply->key.expires_in_ms;
        call_set_deadline(call, life && life < NEVER / 2 ? clock_now_ms() + life + EXPIRY_GRACE_MS
                                                         : NEVER);
        return true;
    case ISOKEX_EVENT_EXPIRED:
        watch_expire(call);
        return false;
    case ISOKEX_EVENT_REVOKED:
        watch->live = false;
        call_set_state(call, CALL_IDLE);
        call_fail(call, ISOKEX_REVOKED,
                  "the peer, or the right to share keys with it, was removed");
        return true;
    }
    return false;
}

static bool has_a_known_card(const struct client_watch *watch, const struct isokex_grant *grant)
{
    for (size_t i = 0; i < grant->fingerprint_count; i++)
        for (size_t j = 0; j < watch->card_count; j++)
            if (memcmp(grant->fingerprints[i].data, watch->cards[j], FINGERPRINT_SIZE) == 0)
                return true;
    return false;
}

/* Returns whether the caller should see the grant. */
static bool receive_grant(isokex_call *call, const struct isokex_grant *grant)
{
    struct client_watch *watch = &call->watch;
    call_set_state(call, CALL_WATCHING);
    /* A daemon that has restarted does not know which cards the peer had before. */
    if (watch->card_count > 0 && !has_a_known_card(watch, grant))
        return call_fail(call, ISOKEX_REVOKED, "the peer no longer has any card that it had");

    free(watch->cards);
    watch->card_count = 0;
    watch->cards = calloc(grant->fingerprint_count + 1, sizeof *watch->cards);
    if (!watch->cards)
        return call_fail(call, ISOKEX_NO_MEMORY, "%s", isokex_error(NULL));
    for (size_t i = 0; i < grant->fingerprint_count; i++)
        memcpy(watch->cards[watch->card_count++], grant->fingerprints[i].data, FINGERPRINT_SIZE);
    watch->accepted = watch->live = true;
    return true;
}

void watch_receive(isokex_call *call, struct reply *reply)
{
    bool for_caller = false;
    if (reply->response->body_case == ISOKEX__RESPONSE__BODY_ERROR) {
        receive_error(call, reply);
    } else if (watch_is_of_grant(call)) {
        for_caller = receive_grant(call, &reply->grant);
    } else if (call->state == CALL_SENT) {
        call_set_state(call, CALL_WATCHING);
        call->watch.accepted = true;
        if (call->watch.problem)
            send_report(call, call->watch.problem);
    } else {
        for_caller = receive_event(call, reply);
    }
    if (for_caller)
        call_deliver(call, reply);
    else
        reply_free(reply);
}
