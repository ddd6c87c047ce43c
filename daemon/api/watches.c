/* watch, unwatch and watch_report. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "daemon/api/keys.h"
#include "daemon/link/core/watchers.h"

#define DEFAULT_PERIOD_MS 120000
#define MAX_PROBLEM_BYTES 200

/* One client's stream of events. */
struct subscription {
    struct key_watcher watcher;
    struct links *links;
    struct request *request;
    struct list in_links, in_troubled;
    uid_t uid;
    char peer[NAME_MAX_LENGTH + 1], service[NAME_MAX_LENGTH + 1];
    char problem[MAX_PROBLEM_BYTES + 1]; /* As the client reported it. */
};

static void subscription_free(struct subscription *subscription)
{
    quota_return(subscription->links->daemon->host, subscription->uid, QUOTA_WATCHES);
    list_remove(&subscription->in_links);
    list_remove(&subscription->in_troubled);
    free(subscription);
}

static void on_event(struct key_watcher *watcher, Isokex__WatchEvent__Kind kind,
                     const struct key_view *view)
{
    struct subscription *subscription = container_of(watcher, struct subscription, watcher);
    Isokex__Response response = ISOKEX__RESPONSE__INIT;
    Isokex__WatchEvent event = ISOKEX__WATCH_EVENT__INIT;
    struct key_message message;
    struct error error;

    if (kind == ISOKEX__WATCH_EVENT__KIND__NEW) {
        if (!grant_key(&message, subscription->links->daemon->host, subscription->request, "watch",
                       view, &error))
            return; /* subscriptions_review ends this stream. */
        event.key = &message.key;
    }
    event.kind = kind;
    event.epoch = (ProtobufCBinaryData){view->id ? LINK_ID_BYTES : 0, (uint8_t *)view->id};
    response.body_case = ISOKEX__RESPONSE__BODY_EVENT;
    response.event = &event;
    if (kind == ISOKEX__WATCH_EVENT__KIND__REVOKED) {
        request_reply(subscription->request, &response);
        subscription_free(subscription);
    } else {
        request_emit(subscription->request, &response);
    }
}

static void on_cancel(void *owner)
{
    struct subscription *subscription = owner;

    watchers_remove(&subscription->watcher);
    links_wake(subscription->links);
    subscription_free(subscription);
}

static bool read_period(uint64_t *period, uint64_t asked, struct error *error)
{
    *period = asked ? asked : DEFAULT_PERIOD_MS;
    return (*period >= LINK_MIN_PERIOD_MS && *period <= LINK_MAX_PERIOD_MS) ||
           FAIL(error, ERROR_CODE(INVALID), "a period is from %d to %" PRIu64 " ms, not %" PRIu64,
                LINK_MIN_PERIOD_MS, LINK_MAX_PERIOD_MS, asked);
}

static struct subscription *subscribe(struct daemon *daemon, struct request *request,
                                      const Isokex__Watch *asked, struct error *error)
{
    const struct credentials *caller = request_caller(request);
    struct access access = {"watch", caller, .service = asked->service, .peer = asked->peer};
    struct key_watcher watcher = {.notify = on_event};
    size_t length;

    if (!read_length(&length, asked->length, error) ||
        !read_period(&watcher.period, asked->every_ms, error) ||
        !admit_with_peer(daemon->host, &access, error) ||
        !quota_take(daemon->host, caller->uid, QUOTA_WATCHES, error))
        return NULL;

    struct subscription *subscription = malloc(sizeof *subscription);
    if (!subscription) {
        quota_return(daemon->host, caller->uid, QUOTA_WATCHES);
        error_no_memory(error);
        return NULL;
    }
    *subscription = (struct subscription){watcher, daemon->links, request, .uid = caller->uid};
    memcpy(subscription->peer, access.peer, strlen(access.peer));
    memcpy(subscription->service, access.service, strlen(access.service));
    list_init(&subscription->in_troubled);
    list_append(&daemon->links->subscriptions, &subscription->in_links);
    links_wake(daemon->links);
    if (watchers_add(daemon->links->mesh, &subscription->watcher, access.peer, access.service,
                     length, error))
        return subscription;
    subscription_free(subscription);
    return NULL;
}

void links_handle_watch(struct daemon *daemon, struct request *request,
                        const Isokex__Request *message)
{
    Isokex__Response accepted = ISOKEX__RESPONSE__INIT;
    Isokex__Empty done = ISOKEX__EMPTY__INIT;
    struct error error;
    struct subscription *subscription = subscribe(daemon, request, message->watch, &error);

    if (!subscription) {
        request_refuse(request, &error);
        return;
    }
    request_defer(request, on_cancel, subscription);
    accepted.body_case = ISOKEX__RESPONSE__BODY_DONE;
    accepted.done = &done;
    request_emit(request, &accepted);
    watchers_catch_up(&subscription->watcher);
}

/* Fails the request if there is none. */
static struct subscription *find_subscription(struct request *request, uint64_t id)
{
    struct subscription *subscription = request_find_owner(request, id, on_cancel);

    if (!subscription)
        request_fail(request, ERROR_CODE(NOT_FOUND),
                     "this connection has no watch with the id %" PRIu64 "; it may have ended", id);
    return subscription;
}

void links_handle_unwatch(struct daemon *daemon, struct request *request,
                          const Isokex__Request *message)
{
    struct subscription *subscription = find_subscription(request, message->unwatch->watch);

    (void)daemon;
    if (!subscription)
        return;
    request_end(subscription->request);
    on_cancel(subscription);
    request_done(request);
}

void links_handle_watch_report(struct daemon *daemon, struct request *request,
                               const Isokex__Request *message)
{
    struct subscription *subscription = find_subscription(request, message->watch_report->watch);

    if (!subscription)
        return;
    escape_line(subscription->problem, sizeof subscription->problem,
                message->watch_report->problem);
    if (!subscription->problem[0])
        list_remove(&subscription->in_troubled);
    else if (list_empty(&subscription->in_troubled))
        list_append(&daemon->links->troubled_subscriptions, &subscription->in_troubled);
    request_done(request);
}

void subscriptions_review(struct links *links)
{
    const struct host *host = links->daemon->host;

    list_for_each(node, &links->subscriptions) {
        struct subscription *subscription = container_of(node, struct subscription, in_links);
        const struct peer *peer = peers_find(host, subscription->peer);
        struct access access = {
            .caller = request_caller(subscription->request),
            .service = subscription->service,
            .peer = subscription->peer,
            .insecure = peer && suite_is_insecure(peer->card->suite),
        };

        if (!peer || !policy_allows(host, &access, NULL))
            watchers_dismiss(&subscription->watcher);
    }
}

/* ---- Health ---- */

struct viewer {
    const struct host *host;
    const struct credentials *credentials;
};

static bool may_know(void *context, const char *service)
{
    const struct viewer *viewer = context;

    return policy_allows(viewer->host,
                         &(struct access){.caller = viewer->credentials, .service = service}, NULL);
}

static void report_trouble(const struct subscription *subscription, struct viewer *viewer,
                           struct finding_list *problems)
{
    if (may_know(viewer, subscription->service))
        findings_add(problems,
                     "a watcher (uid %u) of the service \"%s\" with \"%s\" cannot use its key: %s",
                     (unsigned)subscription->uid, subscription->service, subscription->peer,
                     subscription->problem);
    else
        findings_add(problems, "a watcher cannot use its key; the daemon's owner is told which");
}

static void explain_starving(struct error *hint, const struct keyless_watch *watch)
{
    if (!watch->linked || watch->peer_watches_it)
        error_set(hint, 0, "check the link with: isokex ping %s --service %s", watch->peer,
                  watch->service);
    else if (watch->other_service)
        error_set(hint, 0,
                  "that host watches the service \"%s\" (%zu bytes); both must name the same "
                  "service and length",
                  watch->other_service, watch->other_length);
    else
        error_set(hint, 0, "that host must watch this one too, with the same service and length");
}

static void report_starving(const struct mesh *mesh, struct viewer *viewer,
                            struct finding_list *warnings)
{
    uint64_t count = mesh_figures(mesh).watchers_expired;
    struct keyless_watch watch;
    struct error hint;

    if (!count)
        return;
    if (!watchers_find_keyless(mesh, &watch, may_know, viewer)) {
        findings_add(warnings, "a watcher has no key; the daemon's owner is told which");
        return;
    }
    explain_starving(&hint, &watch);
    findings_add(warnings,
                 "a watcher of the service \"%s\" (%zu bytes) with \"%s\" has no key: %s (watchers "
                 "without a key: %" PRIu64 ")",
                 watch.service, watch.length, watch.peer, hint.text, count);
}

/* A peer that is down is not this daemon's ill health; a key that could not be applied is. */
void links_report_health(struct daemon *daemon, const struct credentials *asker,
                         struct findings *findings)
{
    const struct list *troubled = &daemon->links->troubled_subscriptions;
    struct viewer viewer = {daemon->host, asker};

    tcp_report_health(&daemon->links->tcp, findings);
    if (!list_empty(troubled))
        report_trouble(container_of(troubled->next, struct subscription, in_troubled), &viewer,
                       &findings->problems);
    report_starving(daemon->links->mesh, &viewer, &findings->warnings);
}
