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
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/internal.h"
#include "daemon/util/secret.h"

/* A peer can start an epoch at will. Beyond a burst this long, they keep to the shortest period. */
#define EPOCH_CREDIT_MS 1000

/* How many watchers a millisecond of the peer's period must allow for. */
#define WATCHERS_PER_MS 20

#define MAX_SEARCHED 256 /* In watchers_find_keyless. */

struct epoch {
    uint64_t number; /* 0 for none. */
    uint64_t period;
    uint8_t id[LINK_ID_BYTES];
    struct key_label label;
};

struct watch_keys {
    uint8_t current[KEY_MAX_BYTES], prepared[KEY_MAX_BYTES];
};

/* One (peer, service, length). */
struct key_watch {
    struct remote *remote;
    struct list in_remote, watchers;
    struct table_node by_subject, by_prepared_number;
    char service[NAME_MAX_LENGTH + 1];
    size_t length;
    struct deadlines periods;         /* The watchers', with the shortest first. */
    uint64_t own_period, peer_period; /* 0 while that end has no watcher. */

    /* In secret memory, and only from our first watcher on: a peer subscribes without a grant. */
    struct watch_keys *keys;
    struct epoch current, prepared;
    bool awaits_turn; /* The follower has not yet acknowledged `prepared`. */
    uint64_t activated_at;
    struct pace epochs;
    struct timer rotation; /* For the leader's Prepare, or the follower's Acknowledge. */
    struct timer expiry;   /* Of the current key, or of our patience for the first. */
    struct list in_key_ages, in_starved;
};

static struct key_view view_of(const struct key_watch *watch, bool with_key)
{
    uint64_t now = mesh_now(watch->remote->mesh), expiry = watch->expiry.deadline.time;

    return (struct key_view){
        .id = watch->current.id,
        .key = with_key ? watch->keys->current : NULL,
        .length = watch->length,
        .label = &watch->current.label,
        .expires_in = with_key && expiry > now ? expiry - now : 0,
    };
}

static void notify_all(struct key_watch *watch, Isokex__WatchEvent__Kind kind)
{
    struct key_view view = view_of(watch, kind == EVENT(NEW));

    list_for_each(node, &watch->watchers) {
        struct key_watcher *watcher = container_of(node, struct key_watcher, in_watch);

        watcher->notify(watcher, kind, &view);
    }
}

static bool is_starved(const struct key_watch *watch)
{
    return !list_empty(&watch->in_starved);
}

static void end_starving(struct key_watch *watch)
{
    if (is_starved(watch))
        watch->remote->mesh->figures.watchers_expired -= watch->periods.count;
    list_remove(&watch->in_starved);
}

static void drop_current(struct key_watch *watch)
{
    sodium_memzero(watch->keys->current, KEY_MAX_BYTES);
    watch->current = (struct epoch){0};
    list_remove(&watch->in_key_ages);
    timer_move(watch->remote->mesh, &watch->expiry, NEVER);
}

static void drop_prepared(struct key_watch *watch)
{
    if (watch->prepared.number) {
        table_remove(&watch->remote->watches_by_prepared_number, &watch->by_prepared_number);
        sodium_memzero(watch->keys->prepared, KEY_MAX_BYTES);
        watch->prepared = (struct epoch){0};
    }
    watch->awaits_turn = false;
    timer_move(watch->remote->mesh, &watch->rotation, NEVER);
}

static void on_expiry(struct mesh *mesh, struct timer *timer)
{
    struct key_watch *watch = container_of(timer, struct key_watch, expiry);

    if (watch->current.number)
        notify_all(watch, EVENT(EXPIRED));
    drop_current(watch);
    list_append(&mesh->starved_watches, &watch->in_starved);
    mesh->figures.watchers_expired += watch->periods.count;
}

/* ---- Epochs ---- */

/* The shorter of the two ends' periods, or 0 if either has none. Each epoch costs an event for each
 * watcher, so the more watchers this daemon has, the less a peer can shorten the period. */
static uint64_t agreed_period(const struct key_watch *watch, uint64_t peer_period)
{
    uint64_t shortest = watch->remote->mesh->figures.watchers / WATCHERS_PER_MS;

    return peer_period ? earlier(watch->own_period, later(peer_period, shortest)) : 0;
}

static uint64_t number_hash(const struct remote *remote, uint64_t number)
{
    return table_hash(&remote->watches_by_prepared_number, &number, sizeof number);
}

/* False if the link's suite is not for this service. */
static bool prepare(struct key_watch *watch, const struct stream *carrier, uint64_t number,
                    uint64_t period)
{
    struct mesh *mesh = watch->remote->mesh;
    const struct ake_result *secret = &carrier->secret;
    struct epoch *epoch = &watch->prepared;
    bool leads = watch->remote->link->session->leads;

    if (!mesh->operations->grants(mesh->world, secret, watch->service, NULL, NULL))
        return false;
    drop_prepared(watch);
    table_insert(&watch->remote->watches_by_prepared_number, &watch->by_prepared_number,
                 number_hash(watch->remote, number));
    epoch->number = number;
    epoch->period = period;
    key_label_init(&epoch->label, secret, watch->service, MADE_BY_PEER);
    link_derive_id(epoch->id, secret->master,
                   leads ? secret->own_fingerprint : secret->peer_fingerprint, number);
    link_derive_key(watch->keys->prepared, watch->length, secret->master, LINK_KEY_WATCH,
                    watch->service, epoch->id);
    return true;
}

/* Frees the watch, unless the peer is subscribed. */
static void dismiss_all(struct key_watch *watch)
{
    for (bool last = list_empty(&watch->watchers); !last;) {
        last = watch->watchers.next == watch->watchers.previous;
        watchers_dismiss(container_of(watch->watchers.next, struct key_watcher, in_watch));
    }
}

static void send_prepare(struct key_watch *watch)
{
    struct link *link = watch->remote->link;
    struct stream *out = &link->session->out;
    Isokex__Link__Prepare record = ISOKEX__LINK__PREPARE__INIT;

    record.number = out->number + 1;
    record.service = watch->service;
    record.length = (uint32_t)watch->length;
    record.period_ms = agreed_period(watch, watch->peer_period);
    if (!prepare(watch, out, record.number, record.period_ms)) {
        dismiss_all(watch);
        return;
    }
    out->number++;
    SEND(link, PREPARE, prepare, &record);
}

static void send_acknowledge(struct key_watch *watch)
{
    watch->awaits_turn = false;
    SEND(watch->remote->link, ACKNOWLEDGE, acknowledge, watch->prepared.number);
}

static void on_rotation(struct mesh *mesh, struct timer *timer)
{
    struct key_watch *watch = container_of(timer, struct key_watch, rotation);

    (void)mesh;
    if (watch->awaits_turn)
        send_acknowledge(watch);
    else
        send_prepare(watch);
}

/* Sets the leader's next rotation after any change. `restart` is for when either end may lack the
 * current key. */
static void schedule(struct key_watch *watch, bool restart)
{
    struct link *link = watch->remote->link;
    uint64_t period = agreed_period(watch, watch->peer_period);

    if (!link || !link->session->leads)
        return;
    if (restart || !period)
        drop_prepared(watch);
    if (!period || watch->prepared.number)
        return;

    uint64_t due = watch->activated_at + earlier(period, watch->current.period);
    due = restart ? 0 : earlier(due, watch->rotation.deadline.time);
    timer_move(link->mesh, &watch->rotation, later(due, pace_due(&watch->epochs, EPOCH_CREDIT_MS)));
}

static uint64_t subject_hash(const struct remote *remote, const char *service, size_t length)
{
    return table_hash(&remote->watches_by_subject, service, strlen(service)) + length;
}

static struct key_watch *find_watch(const struct remote *remote, const char *service, size_t length)
{
    table_for_each_match(node, &remote->watches_by_subject, subject_hash(remote, service, length)) {
        struct key_watch *watch = container_of(node, struct key_watch, by_subject);

        if (watch->length == length && strcmp(watch->service, service) == 0)
            return watch;
    }
    return NULL;
}

void watch_on_prepare(struct link *link, const Isokex__Link__Prepare *record)
{
    struct key_watch *watch = find_watch(link->remote, record->service, record->length);

    if (!watch || !watch->own_period)
        return; /* Our Subscribe that says so is on its way. */
    if (!prepare(watch, &link->session->in, record->number,
                 agreed_period(watch, record->period_ms))) {
        dismiss_all(watch);
        return;
    }

    uint64_t turn = pace_due(&watch->epochs, EPOCH_CREDIT_MS);
    watch->awaits_turn = true;
    if (turn <= mesh_now(link->mesh))
        send_acknowledge(watch);
    else
        timer_move(link->mesh, &watch->rotation, turn);
}

static void activate(struct link *link, struct key_watch *watch)
{
    struct mesh *mesh = link->mesh;

    watch->current = watch->prepared;
    memcpy(watch->keys->current, watch->keys->prepared, KEY_MAX_BYTES);
    watch->activated_at = mesh_now(mesh);
    pace_charge(&watch->epochs, watch->activated_at, agreed_period(watch, LINK_MIN_PERIOD_MS));
    list_remove(&watch->in_key_ages);
    list_append(&mesh->watches_by_key_age, &watch->in_key_ages);
    end_starving(watch);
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
    const struct remote *remote = link->remote;

    table_for_each_match(node, &remote->watches_by_prepared_number, number_hash(remote, number)) {
        struct key_watch *watch = container_of(node, struct key_watch, by_prepared_number);

        if (watch->prepared.number == number && !watch->awaits_turn) {
            activate(link, watch);
            return;
        }
    }
}

/* ---- Subscriptions ---- */

static struct key_watch *new_watch(struct remote *remote, const char *service, size_t length)
{
    struct mesh *mesh = remote->mesh;
    struct key_watch *watch = calloc(1, sizeof *watch);

    if (watch && timer_add(mesh, &watch->rotation, NEVER, on_rotation)) {
        if (timer_add(mesh, &watch->expiry, NEVER, on_expiry)) {
            watch->remote = remote;
            watch->length = length;
            snprintf(watch->service, sizeof watch->service, "%s", service);
            list_init(&watch->watchers);
            list_init(&watch->in_key_ages);
            list_init(&watch->in_starved);
            list_append(&remote->watches, &watch->in_remote);
            table_insert(&remote->watches_by_subject, &watch->by_subject,
                         subject_hash(remote, service, length));
            return watch;
        }
        timer_remove(mesh, &watch->rotation);
    }
    free(watch);
    return NULL;
}

static void free_if_unused(struct key_watch *watch)
{
    struct remote *remote = watch->remote;

    if (watch->own_period || watch->peer_period)
        return;
    timer_remove(remote->mesh, &watch->rotation);
    timer_remove(remote->mesh, &watch->expiry);
    list_remove(&watch->in_remote);
    table_remove(&remote->watches_by_subject, &watch->by_subject);
    deadlines_free(&watch->periods);
    secret_free(watch->keys, sizeof *watch->keys);
    free(watch);
    remote_changed(remote);
}

static void subscribe(struct key_watch *watch)
{
    Isokex__Link__Subscribe record = ISOKEX__LINK__SUBSCRIBE__INIT;

    record.service = watch->service;
    record.length = (uint32_t)watch->length;
    record.period_ms = watch->own_period;
    if (watch->remote->link)
        SEND(watch->remote->link, SUBSCRIBE, subscribe, &record);
}

/* Sets one end's period, and keeps count of that end's subjects. May free the watch. */
static void set_period(struct key_watch *watch, uint64_t *period, uint64_t value, size_t *subjects)
{
    bool starts = !*period;

    *subjects += (size_t)(value != 0) - (size_t)(*period != 0);
    *period = value;
    schedule(watch, starts);
    if (period == &watch->own_period)
        subscribe(watch);
    free_if_unused(watch);
}

static void watchers_changed(struct key_watch *watch)
{
    struct mesh *mesh = watch->remote->mesh;
    uint64_t period = watch->periods.count ? deadlines_next(&watch->periods) : 0;

    if (!period) {
        end_starving(watch);
        drop_current(watch);
        drop_prepared(watch);
    } else if (!watch->own_period) {
        timer_move(mesh, &watch->expiry, mesh_now(mesh) + mesh->limits.timeout);
    }
    if (period != watch->own_period)
        set_period(watch, &watch->own_period, period, &watch->remote->watched_here);
}

bool watch_on_subscribe(struct link *link, const Isokex__Link__Subscribe *record)
{
    struct remote *remote = link->remote;
    struct key_watch *watch = find_watch(remote, record->service, record->length);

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

bool watchers_add(struct mesh *mesh, struct key_watcher *watcher, const char *peer,
                  const char *service, size_t length, struct error *error)
{
    struct remote *remote = remote_open(mesh, peer);
    struct key_watch *watch = remote ? find_watch(remote, service, length) : NULL;

    if (remote && !(watch && watch->own_period) && remote->watched_here == LINK_MAX_SUBJECTS)
        return FAIL(error, CODE(BUSY), "%d services are being watched with \"%s\"; end a watch",
                    LINK_MAX_SUBJECTS, peer);
    if (remote && !watch)
        watch = new_watch(remote, service, length);
    if (watch && !watch->keys)
        watch->keys = secret_alloc(sizeof *watch->keys);
    if (!watch || !watch->keys ||
        !deadlines_add(&watch->periods, &watcher->in_periods, watcher->period)) {
        if (watch)
            free_if_unused(watch);
        return FAIL(error, CODE(INTERNAL), "the daemon is out of memory");
    }
    watcher->watch = watch;
    list_append(&watch->watchers, &watcher->in_watch);
    mesh->figures.watchers++;
    mesh->figures.watchers_expired += is_starved(watch);
    watchers_changed(watch);
    return true;
}

void watchers_catch_up(struct key_watcher *watcher)
{
    struct key_view view = view_of(watcher->watch, true);

    if (watcher->watch->current.number && view.expires_in)
        watcher->notify(watcher, EVENT(NEW), &view);
}

void watchers_remove(struct key_watcher *watcher)
{
    struct mesh *mesh = watcher->watch->remote->mesh;

    list_remove(&watcher->in_watch);
    deadlines_remove(&watcher->watch->periods, &watcher->in_periods);
    mesh->figures.watchers--;
    mesh->figures.watchers_expired -= is_starved(watcher->watch);
    watchers_changed(watcher->watch);
}

void watchers_dismiss(struct key_watcher *watcher)
{
    const struct epoch *current = &watcher->watch->current;
    uint8_t id[LINK_ID_BYTES];
    struct key_view view = {.id = current->number ? id : NULL};

    memcpy(id, current->id, sizeof id);
    watchers_remove(watcher);
    watcher->notify(watcher, EVENT(REVOKED), &view);
}

/* ---- The link ---- */

void watches_link_up(struct remote *remote)
{
    list_for_each(node, &remote->watches)
        subscribe(container_of(node, struct key_watch, in_remote));
}

void watches_link_down(struct remote *remote)
{
    list_for_each(node, &remote->watches) {
        struct key_watch *watch = container_of(node, struct key_watch, in_remote);

        drop_prepared(watch);
        set_period(watch, &watch->peer_period, 0, &remote->watched_there);
    }
}

void watches_revoke(struct remote *remote)
{
    list_for_each(node, &remote->watches)
        dismiss_all(container_of(node, struct key_watch, in_remote));
}

/* ---- Reports ---- */

uint64_t watches_oldest_key(const struct mesh *mesh)
{
    const struct list *watches = &mesh->watches_by_key_age;

    return list_empty(watches)
               ? NEVER
               : container_of(watches->next, struct key_watch, in_key_ages)->activated_at;
}

/* A watch that only the peer has, which may be what its owner meant to pair with one of ours. */
static const struct key_watch *find_unmatched(const struct remote *remote)
{
    list_for_each(node, &remote->watches) {
        const struct key_watch *watch = container_of(node, struct key_watch, in_remote);

        if (!watch->own_period)
            return watch;
    }
    return NULL;
}

bool watchers_find_keyless(const struct mesh *mesh, struct keyless_watch *found,
                           bool (*visible)(void *context, const char *service), void *context)
{
    size_t searched = 0;

    list_for_each(node, &mesh->starved_watches) {
        const struct key_watch *watch = container_of(node, struct key_watch, in_starved);

        if (searched++ == MAX_SEARCHED)
            break;
        if (!visible(context, watch->service))
            continue;

        const struct key_watch *other = find_unmatched(watch->remote);
        *found = (struct keyless_watch){
            .peer = watch->remote->name,
            .service = watch->service,
            .length = watch->length,
            .linked = watch->remote->link != NULL,
            .peer_watches_it = watch->peer_period != 0,
            .other_service = other && visible(context, other->service) ? other->service : NULL,
            .other_length = other ? other->length : 0,
        };
        return true;
    }
    return false;
}
