/* Rotating keys. While both ends have watchers, the link's leader runs epochs:
 *
 *     leader                      follower
 *     Prepare(n)          ->      derives the key
 *     emits it            <-      Acknowledge(n)
 *     Activate(n)         ->      emits it
 *
 * An epoch's id and key follow from the link's secret and n, so no failure can give it two keys.
 * A failure can leave the follower one epoch behind; each new link starts an epoch at once.
 */
#include <stdio.h>
#include <string.h>

#include "daemon/link/internal.h"
#include "daemon/util/secret.h"

struct epoch {
    uint64_t number; /* 0 for none. */
    uint64_t period;
    uint8_t id[LINK_ID_BYTES], key[KEY_MAX_BYTES];
    struct key_label label;
};

/* One (peer, service, length). In secret memory. */
struct watch {
    struct remote *remote;
    struct list in_remote, watchers;
    char service[NAME_MAX_LENGTH + 1];
    size_t length;
    uint64_t own_period, peer_period; /* 0 while that end has no watcher. */

    struct epoch current, prepared;
    uint64_t activated_at;
    struct timer rotation, expiry;
};

static struct key_view view_of(const struct watch *watch, bool with_key)
{
    uint64_t now = mesh_now(watch->remote->mesh), expiry = watch->expiry.deadline.time;

    return (struct key_view){
        .id = watch->current.id,
        .key = with_key ? watch->current.key : NULL,
        .length = watch->length,
        .label = &watch->current.label,
        .expires_in = with_key && expiry > now ? expiry - now : 0,
    };
}

static void notify_all(struct watch *watch, Isokex__WatchEvent__Kind kind)
{
    struct key_view view = view_of(watch, kind == EVENT(NEW));

    list_for_each(node, &watch->watchers) {
        struct watcher *watcher = container_of(node, struct watcher, in_watch);

        watcher->notify(watcher, kind, &view);
    }
}

static void drop_current(struct watch *watch)
{
    sodium_memzero(&watch->current, sizeof watch->current);
    timer_move(watch->remote->mesh, &watch->expiry, NEVER);
}

static void drop_prepared(struct watch *watch)
{
    sodium_memzero(&watch->prepared, sizeof watch->prepared);
    timer_move(watch->remote->mesh, &watch->rotation, NEVER);
}

static void on_expiry(struct mesh *mesh, struct timer *timer)
{
    struct watch *watch = container_of(timer, struct watch, expiry);

    (void)mesh;
    notify_all(watch, EVENT(EXPIRED));
    drop_current(watch);
}

/* ---- Epochs ---- */

/* False if the link's suite is not for this service. */
static bool prepare(struct watch *watch, const struct stream *carrier, uint64_t number,
                    uint64_t period)
{
    struct mesh *mesh = watch->remote->mesh;
    const struct ake_result *secret = &carrier->secret;
    struct epoch *epoch = &watch->prepared;
    bool leads = watch->remote->link->session->leads;

    if (!mesh->operations->grants(mesh->world, secret, watch->service, NULL, NULL))
        return false;
    epoch->number = number;
    epoch->period = period;
    key_label_init(&epoch->label, secret, watch->service, MADE_BY_PEER);
    link_derive_id(epoch->id, secret->master,
                   leads ? secret->own_fingerprint : secret->peer_fingerprint, number);
    link_derive_key(epoch->key, watch->length, secret->master, LINK_KEY_WATCH, watch->service,
                    epoch->id);
    return true;
}

/* Frees the watch, unless the peer is subscribed. */
static void dismiss_all(struct watch *watch)
{
    for (bool last = list_empty(&watch->watchers); !last;) {
        last = watch->watchers.next == watch->watchers.previous;
        mesh_dismiss(watch->remote->mesh,
                     container_of(watch->watchers.next, struct watcher, in_watch));
    }
}

static void on_rotation(struct mesh *mesh, struct timer *timer)
{
    struct watch *watch = container_of(timer, struct watch, rotation);
    struct link *link = watch->remote->link;
    struct stream *out = &link->session->out;
    Isokex__Link__Prepare record = ISOKEX__LINK__PREPARE__INIT;

    (void)mesh;
    record.number = out->number + 1;
    record.service = watch->service;
    record.length = (uint32_t)watch->length;
    record.period_ms = earlier(watch->own_period, watch->peer_period);
    if (!prepare(watch, out, record.number, record.period_ms)) {
        dismiss_all(watch);
        return;
    }
    out->number++;
    SEND(link, PREPARE, prepare, &record);
}

/* Sets the leader's next rotation after any change. `restart` is for when either end may lack the
 * current key. */
static void schedule(struct watch *watch, bool restart)
{
    struct link *link = watch->remote->link;
    uint64_t period = earlier(watch->own_period, watch->peer_period);

    if (!link || !link->session->leads)
        return;
    if (restart || !period)
        drop_prepared(watch);
    if (!period || watch->prepared.number)
        return;

    uint64_t due = watch->activated_at + earlier(period, watch->current.period);
    timer_move(link->mesh, &watch->rotation,
               restart ? 0 : earlier(due, watch->rotation.deadline.time));
}

static struct watch *find_watch(const struct remote *remote, const char *service, size_t length)
{
    list_for_each(node, &remote->watches) {
        struct watch *watch = container_of(node, struct watch, in_remote);

        if (watch->length == length && strcmp(watch->service, service) == 0)
            return watch;
    }
    return NULL;
}

void watch_on_prepare(struct link *link, const Isokex__Link__Prepare *record)
{
    struct watch *watch = find_watch(link->remote, record->service, record->length);

    if (!watch || !watch->own_period)
        return; /* Our Subscribe that says so is on its way. */
    if (prepare(watch, &link->session->in, record->number, record->period_ms))
        SEND(link, ACKNOWLEDGE, acknowledge, record->number);
    else
        dismiss_all(watch);
}

static void activate(struct link *link, struct watch *watch)
{
    struct mesh *mesh = link->mesh;

    watch->current = watch->prepared;
    watch->activated_at = mesh_now(mesh);
    drop_prepared(watch);
    timer_move(mesh, &watch->expiry, watch->activated_at + watch->current.period * 3 / 2);
    if (link->session->leads)
        SEND(link, ACTIVATE, activate, watch->current.number);
    schedule(watch, false);
    mesh->figures.epochs++;
    notify_all(watch, EVENT(NEW));
}

void watch_on_activate(struct link *link, uint64_t number)
{
    list_for_each(node, &link->remote->watches) {
        struct watch *watch = container_of(node, struct watch, in_remote);

        if (watch->prepared.number == number) {
            activate(link, watch);
            return;
        }
    }
}

/* ---- Subscriptions ---- */

static struct watch *new_watch(struct remote *remote, const char *service, size_t length)
{
    struct mesh *mesh = remote->mesh;
    struct watch *watch = secret_alloc(sizeof *watch);

    if (watch && timer_add(mesh, &watch->rotation, NEVER, on_rotation)) {
        if (timer_add(mesh, &watch->expiry, NEVER, on_expiry)) {
            watch->remote = remote;
            watch->length = length;
            snprintf(watch->service, sizeof watch->service, "%s", service);
            list_init(&watch->watchers);
            list_append(&remote->watches, &watch->in_remote);
            return watch;
        }
        timer_remove(mesh, &watch->rotation);
    }
    secret_free(watch, sizeof *watch);
    return NULL;
}

static void free_if_unused(struct watch *watch)
{
    struct remote *remote = watch->remote;

    if (watch->own_period || watch->peer_period)
        return;
    timer_remove(remote->mesh, &watch->rotation);
    timer_remove(remote->mesh, &watch->expiry);
    list_remove(&watch->in_remote);
    secret_free(watch, sizeof *watch);
    remote_changed(remote);
}

static void subscribe(struct watch *watch)
{
    Isokex__Link__Subscribe record = ISOKEX__LINK__SUBSCRIBE__INIT;

    record.service = watch->service;
    record.length = (uint32_t)watch->length;
    record.period_ms = watch->own_period;
    if (watch->remote->link)
        SEND(watch->remote->link, SUBSCRIBE, subscribe, &record);
}

/* Sets one end's period, and keeps count of that end's subjects. May free the watch. */
static void set_period(struct watch *watch, uint64_t *period, uint64_t value, size_t *subjects)
{
    bool starts = !*period;

    *subjects += (size_t)(value != 0) - (size_t)(*period != 0);
    *period = value;
    schedule(watch, starts);
    if (period == &watch->own_period)
        subscribe(watch);
    free_if_unused(watch);
}

static void watchers_changed(struct watch *watch)
{
    uint64_t period = list_empty(&watch->watchers) ? 0 : NEVER;

    list_for_each(node, &watch->watchers)
        period = earlier(period, container_of(node, struct watcher, in_watch)->period);
    if (!period) {
        drop_current(watch);
        drop_prepared(watch);
    }
    if (period != watch->own_period)
        set_period(watch, &watch->own_period, period, &watch->remote->watched_here);
}

bool watch_on_subscribe(struct link *link, const Isokex__Link__Subscribe *record)
{
    struct remote *remote = link->remote;
    struct watch *watch = find_watch(remote, record->service, record->length);

    if (record->period_ms && !(watch && watch->peer_period) &&
        remote->watched_there == LINK_MAX_SUBJECTS)
        return false;
    if (!watch)
        watch = new_watch(remote, record->service, record->length);
    if (watch)
        set_period(watch, &watch->peer_period, record->period_ms, &remote->watched_there);
    else
        link_fail(link, "out of memory");
    return true;
}

bool mesh_watch(struct mesh *mesh, struct watcher *watcher, const char *peer, const char *service,
                size_t length, struct error *error)
{
    struct remote *remote = remote_open(mesh, peer);
    struct watch *watch = remote ? find_watch(remote, service, length) : NULL;

    if (remote && !(watch && watch->own_period) && remote->watched_here == LINK_MAX_SUBJECTS)
        return FAIL(error, CODE(BUSY), "%d services are being watched with \"%s\"; end a watch",
                    LINK_MAX_SUBJECTS, peer);
    if (remote && !watch)
        watch = new_watch(remote, service, length);
    if (!watch)
        return FAIL(error, CODE(INTERNAL), "the daemon is out of memory");
    watcher->watch = watch;
    list_append(&watch->watchers, &watcher->in_watch);
    mesh->figures.watchers++;
    watchers_changed(watch);
    return true;
}

void mesh_catch_up(struct watcher *watcher)
{
    struct key_view view = view_of(watcher->watch, true);

    if (watcher->watch->current.number && view.expires_in)
        watcher->notify(watcher, EVENT(NEW), &view);
}

void mesh_unwatch(struct mesh *mesh, struct watcher *watcher)
{
    list_remove(&watcher->in_watch);
    mesh->figures.watchers--;
    watchers_changed(watcher->watch);
}

void mesh_dismiss(struct mesh *mesh, struct watcher *watcher)
{
    const struct epoch *current = &watcher->watch->current;
    uint8_t id[LINK_ID_BYTES];
    struct key_view view = {.id = current->number ? id : NULL};

    memcpy(id, current->id, sizeof id);
    mesh_unwatch(mesh, watcher);
    watcher->notify(watcher, EVENT(REVOKED), &view);
}

/* ---- The link ---- */

void watches_link_up(struct remote *remote)
{
    list_for_each(node, &remote->watches)
        subscribe(container_of(node, struct watch, in_remote));
}

void watches_link_down(struct remote *remote)
{
    list_for_each(node, &remote->watches) {
        struct watch *watch = container_of(node, struct watch, in_remote);

        drop_prepared(watch);
        set_period(watch, &watch->peer_period, 0, &remote->watched_there);
    }
}

void watches_revoke(struct remote *remote)
{
    list_for_each(node, &remote->watches)
        dismiss_all(container_of(node, struct watch, in_remote));
}

uint64_t watches_oldest_key(const struct remote *remote)
{
    uint64_t oldest = NEVER;

    list_for_each(node, &remote->watches) {
        const struct watch *watch = container_of(node, struct watch, in_remote);

        if (watch->current.number)
            oldest = earlier(oldest, watch->activated_at);
    }
    return oldest;
}
