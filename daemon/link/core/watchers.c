#include "daemon/link/core/watchers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/link.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/stream.h"

#define MAX_SUBJECTS 1024 /* How many one end may watch with one peer. */
#define MAX_SEARCHED 256  /* How many watches watchers_find_keyless looks at. */

/* ---- Watches ---- */

static uint64_t subject_hash(const char *service, size_t length)
{
    return table_hash(service, strlen(service)) + length;
}

struct key_watch *watchers_find_watch(const struct remote_peer *remote, const char *service,
                                      size_t length)
{
    table_for_each_match(node, &remote->watches.by_subject, subject_hash(service, length)) {
        struct key_watch *watch = container_of(node, struct key_watch, by_subject);

        if (watch->length == length && strcmp(watch->service, service) == 0)
            return watch;
    }
    return NULL;
}

/* Finds the watch or makes one. Returns NULL if memory runs out. */
static struct key_watch *open_watch(struct remote_peer *remote, const char *service, size_t length)
{
    struct key_watch *watch = watchers_find_watch(remote, service, length);

    if (watch)
        return watch;
    watch = malloc(sizeof *watch);
    if (watch)
        *watch = (struct key_watch){remote, .length = length};
    if (!watch || !epochs_init(watch)) {
        free(watch);
        return NULL;
    }
    snprintf(watch->service, sizeof watch->service, "%s", service);
    list_append(&remote->watches.all, &watch->in_all);
    table_insert(&remote->watches.by_subject, &watch->by_subject, subject_hash(service, length));
    return watch;
}

static void free_if_unused(struct key_watch *watch)
{
    if (watch->own_period || watch->peer_period)
        return;
    epochs_free(watch);
    list_remove(&watch->in_all);
    table_remove(&watch->remote->watches.by_subject, &watch->by_subject);
    deadlines_free(&watch->periods);
    remote_peer_changed(watch->remote);
    free(watch);
}

static void subscribe(struct key_watch *watch)
{
    if (watch->remote->link)
        SEND(watch->remote->link, BODY(SUBSCRIBE),
             FIELD(Subscribe, subscribe, .service = watch->service,
                   .length = (uint32_t)watch->length, .period_ms = watch->own_period));
}

/* Sets own_period or peer_period, and updates that end's count of subjects. May free the watch. */
static void set_period(struct key_watch *watch, uint64_t *period, uint64_t value, size_t *subjects)
{
    bool starts = !*period;

    *subjects += (size_t)(value != 0) - (size_t)(*period != 0);
    *period = value;
    epochs_schedule(watch, starts);
    if (period == &watch->own_period)
        subscribe(watch);
    free_if_unused(watch);
}

/* ---- The peer's watchers ---- */

bool watchers_on_subscribe(struct link *link, const Isokex__Link__Subscribe *record)
{
    size_t *subjects = &link->remote->watches.there;
    struct key_watch *watch = open_watch(link->remote, record->service, record->length);

    if (!watch) {
        link_fail(link, LINK_NO_MEMORY);
    } else if (record->period_ms && !watch->peer_period && *subjects == MAX_SUBJECTS) {
        free_if_unused(watch);
        return false;
    } else {
        set_period(watch, &watch->peer_period, record->period_ms, subjects);
    }
    return true;
}

void watchers_link_up(struct remote_peer *remote)
{
    list_for_each_entry(struct key_watch, watch, &remote->watches.all, in_all)
        subscribe(watch);
}

void watchers_link_down(struct remote_peer *remote)
{
    list_for_each_entry(struct key_watch, watch, &remote->watches.all, in_all)
        set_period(watch, &watch->peer_period, 0, &remote->watches.there);
}

/* ---- Local watchers ---- */

static bool is_keyless(const struct key_watch *watch)
{
    return !list_empty(&watch->in_keyless);
}

static void set_keyless(struct key_watch *watch, bool keyless)
{
    struct mesh *mesh = watch->remote->mesh;

    if (keyless && !is_keyless(watch)) {
        list_append(&mesh->keyless_watches, &watch->in_keyless);
        mesh->figures.watchers_expired += watch->periods.count;
    } else if (!keyless && is_keyless(watch)) {
        list_remove(&watch->in_keyless);
        mesh->figures.watchers_expired -= watch->periods.count;
    }
}

void watchers_notify(struct key_watch *watch, Isokex__WatchEvent__Kind kind, struct key_view key)
{
    set_keyless(watch, kind == WATCH_EVENT(EXPIRED));
    if (!key.id)
        return;
    list_for_each_entry(struct key_watcher, watcher, &watch->watchers, in_watch)
        watcher->notify(watcher, kind, &key);
}

/* Follows a change in the local watchers. May free the watch. */
static void update_own_period(struct key_watch *watch)
{
    uint64_t period = watch->periods.count ? deadlines_next(&watch->periods) : 0;

    if (!period) {
        set_keyless(watch, false);
        epochs_stop(watch);
    } else if (!watch->own_period) {
        epochs_start(watch);
    }
    if (period != watch->own_period)
        set_period(watch, &watch->own_period, period, &watch->remote->watches.here);
}

bool watchers_add(struct mesh *mesh, struct key_watcher *watcher, const char *peer,
                  const char *service, size_t length, struct error *error)
{
    struct remote_peer *remote = remote_peer_open(mesh, peer);
    struct key_watch *watch = remote ? open_watch(remote, service, length) : NULL;

    if (!watch)
        return error_no_memory(error);
    if (!watch->own_period && remote->watches.here == MAX_SUBJECTS) {
        free_if_unused(watch);
        return FAIL(error, ERROR_CODE(BUSY),
                    "this host already watches %d rotating keys with \"%s\", which is the limit; "
                    "end one of those watches",
                    MAX_SUBJECTS, peer);
    }
    if (!epochs_allocate_keys(watch) ||
        !deadlines_add(&watch->periods, &watcher->in_periods, watcher->period)) {
        free_if_unused(watch);
        return error_no_memory(error);
    }
    watcher->watch = watch;
    list_append(&watch->watchers, &watcher->in_watch);
    mesh->figures.watchers++;
    mesh->figures.watchers_expired += is_keyless(watch);
    update_own_period(watch);
    return true;
}

void watchers_catch_up(struct key_watcher *watcher)
{
    struct key_view key = epochs_view(watcher->watch);

    if (key.id && key.expires_in)
        watcher->notify(watcher, WATCH_EVENT(NEW), &key);
}

void watchers_remove(struct key_watcher *watcher)
{
    struct key_watch *watch = watcher->watch;

    list_remove(&watcher->in_watch);
    deadlines_remove(&watch->periods, &watcher->in_periods);
    watch->remote->mesh->figures.watchers--;
    watch->remote->mesh->figures.watchers_expired -= is_keyless(watch);
    update_own_period(watch);
}

void watchers_dismiss(struct key_watcher *watcher)
{
    struct epoch last = watcher->watch->epochs.current; /* A copy: removal may free the watch. */

    watchers_remove(watcher);
    watcher->notify(watcher, WATCH_EVENT(REVOKED),
                    &(struct key_view){.id = last.number ? last.id : NULL});
}

void watchers_dismiss_all(struct key_watch *watch)
{
    /* The watch may be freed with its last watcher, so count them first. */
    for (size_t left = watch->periods.count; left; left--)
        watchers_dismiss(container_of(watch->watchers.next, struct key_watcher, in_watch));
}

void watchers_revoke(struct remote_peer *remote)
{
    list_for_each_entry(struct key_watch, watch, &remote->watches.all, in_all)
        watchers_dismiss_all(watch);
}

/* ---- Health ---- */

/* A watch that only the peer has, or NULL. Its user may have meant it to match one of ours. */
static const struct key_watch *find_unmatched(const struct remote_peer *remote)
{
    list_for_each_entry(struct key_watch, watch, &remote->watches.all, in_all)
        if (!watch->own_period)
            return watch;
    return NULL;
}

bool watchers_find_keyless(const struct mesh *mesh, struct keyless_watch *found,
                           bool (*visible)(void *context, const char *service), void *context)
{
    size_t searched = 0;

    list_for_each_entry(struct key_watch, watch, &mesh->keyless_watches, in_keyless) {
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
