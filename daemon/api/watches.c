#include "daemon/api/watches.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "daemon/api/grant.h"
#include "daemon/api/grant_watches.h"
#include "daemon/api/handlers.h"
#include "daemon/link/service.h"
#include "daemon/trust/known_peers.h"
#include "daemon/trust/observers.h"

#define DEFAULT_PERIOD_MS 120000
#define MAX_PROBLEM_BYTES 200

struct watches {
    struct host *host;
    struct links *links;
    struct host_observer observer;
    struct list subscriptions;
    struct list troubled; /* Those whose client cannot use its key. */
    struct tally by_user;
};

/* One client's stream of events. */
struct subscription {
    struct key_watcher watcher;
    struct watches *all;
    struct request *request;
    struct tally_entry *of_user;
    struct list in_all, in_troubled;
    char peer[NAME_MAX_LENGTH + 1], service[NAME_MAX_LENGTH + 1];
    char problem[MAX_PROBLEM_BYTES + 1]; /* As the client reported it. */
};

static void subscription_free(struct subscription *subscription)
{
    tally_release(&subscription->all->by_user, subscription->of_user);
    list_remove(&subscription->in_all);
    list_remove(&subscription->in_troubled);
    free(subscription);
}

static void on_event(struct key_watcher *watcher, Isokex__WatchEvent__Kind kind,
                     const struct key_view *view)
{
    struct subscription *subscription = container_of(watcher, struct subscription, watcher);
    struct access access = {.action = "watch", .caller = request_caller(subscription->request)};
    Isokex__WatchEvent event = ISOKEX__WATCH_EVENT__INIT;
    struct key_message message;
    struct error error;

    if (kind == ISOKEX__WATCH_EVENT__KIND__NEW) {
        if (!grant_link_key(&message, subscription->all->host, access, view, &error))
            return; /* on_host_changed ends this stream. */
        event.key = &message.key;
    }
    event.kind = kind;
    event.epoch = BYTES(view->id, view->id ? LINK_ID_BYTES : 0);

    if (kind == ISOKEX__WATCH_EVENT__KIND__REVOKED) {
        request_reply(subscription->request, RESPONSE(EVENT, event, &event));
        subscription_free(subscription);
    } else {
        request_emit(subscription->request, RESPONSE(EVENT, event, &event));
    }
}

static void on_cancel(void *owner)
{
    struct subscription *subscription = owner;

    watchers_remove(&subscription->watcher);
    links_wake(subscription->all->links);
    subscription_free(subscription);
}

static bool read_period(uint64_t *period, uint64_t asked, struct error *error)
{
    *period = asked ? asked : DEFAULT_PERIOD_MS;
    return (*period >= LINK_MIN_PERIOD_MS && *period <= LINK_MAX_PERIOD_MS) ||
           FAIL(error, ERROR_CODE(INVALID), "a period is from %d to %" PRIu64 " ms, not %" PRIu64,
                LINK_MIN_PERIOD_MS, LINK_MAX_PERIOD_MS, asked);
}

/* Counts against its user's quota. NULL, with an error, on failure. */
static struct subscription *subscription_new(const struct incoming *in, const struct access *access)
{
    struct watches *all = in->api->watches;
    const uid_t *uid = &in->caller->uid;
    uint64_t held = tally_count(&all->by_user, uid, sizeof *uid);

    if (!policy_admit_quota(all->host, in->caller, "watches", held,
                            all->host->config->max_watches_per_user, in->error))
        return NULL;

    struct subscription *subscription = malloc(sizeof *subscription);
    struct tally_entry *of_user = subscription ? tally_get(&all->by_user, uid, sizeof *uid) : NULL;
    if (!of_user) {
        free(subscription);
        error_no_memory(in->error);
        return NULL;
    }
    of_user->count++;
    *subscription = (struct subscription){.all = all, .request = in->request, .of_user = of_user};
    memcpy(subscription->peer, access->peer, strlen(access->peer));
    memcpy(subscription->service, access->service, strlen(access->service));
    list_append(&all->subscriptions, &subscription->in_all);
    return subscription;
}

bool handle_watch(const struct incoming *in)
{
    const Isokex__Watch *asked = in->message->watch;
    struct access access = {"watch", in->caller, .service = asked->service, .peer = asked->peer};
    struct key_watcher watcher = {.notify = on_event};
    struct subscription *subscription;
    size_t length;

    if (!grant_read_length(&length, asked->length, in->error) ||
        !read_period(&watcher.period, asked->every_ms, in->error) ||
        !grant_admit_with_peer(in->api->host, &access, in->error) ||
        !(subscription = subscription_new(in, &access)))
        return false;
    subscription->watcher = watcher;
    if (!watchers_add(links_wake(in->api->links), &subscription->watcher, access.peer,
                      access.service, length, in->error)) {
        subscription_free(subscription);
        return false;
    }
    request_defer(in->request, on_cancel, subscription);
    request_emit(in->request, RESPONSE(DONE, done, EMPTY_MESSAGE));
    watchers_catch_up(&subscription->watcher);
    return true;
}

static struct subscription *find_subscription(const struct incoming *in, uint64_t id)
{
    struct subscription *subscription = request_find_owner(in->request, id, on_cancel);

    if (!subscription)
        error_set(in->error, ERROR_CODE(NOT_FOUND),
                  "this connection has no watch with the id %" PRIu64 "; it may have ended", id);
    return subscription;
}

bool handle_unwatch(const struct incoming *in)
{
    uint64_t id = in->message->unwatch->watch;

    if (grant_watch_end(in->request, id))
        return request_done(in->request);

    struct subscription *subscription = find_subscription(in, id);
    if (!subscription)
        return false;
    request_end(subscription->request);
    on_cancel(subscription);
    return request_done(in->request);
}

bool handle_watch_report(const struct incoming *in)
{
    const Isokex__WatchReport *report = in->message->watch_report;
    struct subscription *subscription = find_subscription(in, report->watch);

    if (!subscription)
        return false;
    escape_line(subscription->problem, sizeof subscription->problem, report->problem);
    if (!subscription->problem[0])
        list_remove(&subscription->in_troubled);
    else if (list_empty(&subscription->in_troubled))
        list_append(&subscription->all->troubled, &subscription->in_troubled);
    return request_done(in->request);
}

/* Ends the watches whose peer or grant is gone. The links hear of the change next, and then run. */
static void on_host_changed(void *owner)
{
    struct watches *all = owner;
    const struct host *host = all->host;

    list_for_each_entry(struct subscription, subscription, &all->subscriptions, in_all) {
        const struct peer *peer = known_find(host, subscription->peer);
        struct access access = {
            .caller = request_caller(subscription->request),
            .service = subscription->service,
            .peer = subscription->peer,
            .insecure = peer && suite_is_insecure(peer->card->suite),
        };
        struct error unused;

        if (!known_may_meet(host, subscription->peer, &unused) ||
            !policy_allows(host, &access, NULL))
            watchers_dismiss(&subscription->watcher);
    }
}

struct watches *watches_start(struct host *host, struct links *links)
{
    struct watches *all = malloc(sizeof *all);

    if (all) {
        *all =
            (struct watches){host, links, .observer = {.changed = on_host_changed, .owner = all}};
        observers_add(host, &all->observer);
    }
    return all;
}

void watches_stop(struct watches *watches)
{
    if (watches) {
        list_remove(&watches->observer.link);
        tally_clear(&watches->by_user);
    }
    free(watches);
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
                     (unsigned)request_caller(subscription->request)->uid, subscription->service,
                     subscription->peer, subscription->problem);
    else
        findings_add(problems, "a watcher cannot use its key; ask as root to see which");
}

static void explain_keyless(struct error *hint, const struct keyless_watch *watch)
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

static void report_keyless(const struct mesh *mesh, struct viewer *viewer,
                           struct finding_list *warnings)
{
    uint64_t count = mesh_figures(mesh).watchers_expired;
    struct keyless_watch watch;
    struct error hint;

    if (!count)
        return;
    if (!watchers_find_keyless(mesh, &watch, may_know, viewer)) {
        findings_add(warnings, "a watcher has no key; ask as root to see which");
        return;
    }
    explain_keyless(&hint, &watch);
    findings_add(warnings,
                 "a watcher of the service \"%s\" (%zu bytes) with \"%s\" has no key: %s (watchers "
                 "without a key: %" PRIu64 ")",
                 watch.service, watch.length, watch.peer, hint.text, count);
}

/* A key that a client could not apply is a problem. A missing key is only a warning, since a peer
 * that is down says nothing about this daemon's health. */
void watches_report_health(const struct watches *watches, const struct credentials *asker,
                           struct findings *findings)
{
    const struct list *troubled = &watches->troubled;
    struct viewer viewer = {watches->host, asker};

    if (!list_empty(troubled))
        report_trouble(container_of(troubled->next, struct subscription, in_troubled), &viewer,
                       &findings->problems);
    report_keyless(links_mesh(watches->links), &viewer, &findings->warnings);
}
