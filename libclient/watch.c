#include "libclient/watch.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/utf8.h"
#include "libclient/request.h"

#define RESUBSCRIBE_DELAY_MS 250
#define MAX_PROBLEM 200

/* How long past a key's life we wait for the daemon to say that it expired. */
#define EXPIRY_GRACE_MS 1000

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
    memcpy(reply->expired_epoch, call->watch.epoch, EPOCH_SIZE);
    reply->event = (struct isokex_event){ISOKEX_EVENT_EXPIRED, {reply->expired_epoch, EPOCH_SIZE}};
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
    if (!watch || !watch->is_watch || (!problem && !watch->watch.problem))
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

void watch_receive(isokex_call *call, struct reply *reply)
{
    if (reply->response->body_case == ISOKEX__RESPONSE__BODY_ERROR) {
        receive_error(call, reply);
    } else if (call->state == CALL_SENT) {
        call_set_state(call, CALL_WATCHING);
        call->watch.accepted = true;
        if (call->watch.problem)
            send_report(call, call->watch.problem);
    } else if (receive_event(call, reply)) {
        call_deliver(call, reply);
        return;
    }
    reply_free(reply);
}
