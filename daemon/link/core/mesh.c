/* The mesh's timers and its round of work, and when to dial a peer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/internal.h"

#define FIRST_BACK_OFF_MS 50
#define BACK_OFF_FOR_CALLS_MS 500 /* The longest pause while somebody waits for an answer. */

/* A reload can start or end thousands of links, and each costs a few system calls. */
#define DIALS_PER_RUN 32
#define CLOSES_PER_RUN 256

bool timer_add(struct mesh *mesh, struct timer *timer, uint64_t time,
               void (*fire)(struct mesh *, struct timer *))
{
    timer->fire = fire;
    return deadlines_add(&mesh->timers, &timer->deadline, time);
}

void timer_move(struct mesh *mesh, struct timer *timer, uint64_t time)
{
    deadlines_move(&mesh->timers, &timer->deadline, time);
}

void timer_remove(struct mesh *mesh, struct timer *timer)
{
    deadlines_remove(&mesh->timers, &timer->deadline);
}

static uint64_t name_hash(const struct mesh *mesh, const char *name)
{
    return table_hash(&mesh->remotes_by_name, name, strlen(name));
}

struct remote *remote_find(const struct mesh *mesh, const char *name)
{
    table_for_each_match(node, &mesh->remotes_by_name, name_hash(mesh, name)) {
        struct remote *remote = container_of(node, struct remote, by_name);

        if (strcmp(remote->name, name) == 0)
            return remote;
    }
    return NULL;
}

void remote_changed(struct remote *remote)
{
    if (list_empty(&remote->in_changed))
        list_append(&remote->mesh->changed_remotes, &remote->in_changed);
}

static void on_redial(struct mesh *mesh, struct timer *timer)
{
    (void)mesh;
    remote_changed(container_of(timer, struct remote, redial));
}

struct remote *remote_open(struct mesh *mesh, const char *name)
{
    struct remote *remote = remote_find(mesh, name);

    if (!remote) {
        remote = calloc(1, sizeof *remote);
        if (!remote || !timer_add(mesh, &remote->redial, NEVER, on_redial)) {
            free(remote);
            return NULL;
        }
        remote->mesh = mesh;
        snprintf(remote->name, sizeof remote->name, "%s", name);
        list_init(&remote->in_changed);
        list_init(&remote->in_undialled);
        list_init(&remote->candidates);
        list_init(&remote->waiting);
        list_init(&remote->unanswered);
        list_init(&remote->watches);
        table_init(&remote->watches_by_subject);
        table_init(&remote->watches_by_prepared_number);
        list_append(&mesh->remotes, &remote->in_mesh);
        table_insert(&mesh->remotes_by_name, &remote->by_name, name_hash(mesh, name));
    }
    remote_changed(remote);
    return remote;
}

static void remote_free(struct remote *remote)
{
    timer_remove(remote->mesh, &remote->redial);
    table_remove(&remote->mesh->remotes_by_name, &remote->by_name);
    list_remove(&remote->in_mesh);
    list_remove(&remote->in_changed);
    list_remove(&remote->in_undialled);
    table_free(&remote->watches_by_subject);
    table_free(&remote->watches_by_prepared_number);
    free(remote);
}

static void remote_close_links(struct remote *remote)
{
    if (remote->link)
        link_close(remote->link);
    list_for_each(node, &remote->candidates)
        link_close(container_of(node, struct link, in_owner));
}

void remote_note_failure(struct remote *remote, Isokex__PingReply__Stage stage,
                         Isokex__Error__Code code, const char *reason)
{
    uint16_t coin;

    remote->mesh->operations->random(remote->mesh->world, &coin, sizeof coin);
    remote->jitter = coin;
    remote->failures++;
    remote->failed_at = mesh_now(remote->mesh);
    remote->failed_stage = stage;
    remote->failure_code = code;
    snprintf(remote->failure, sizeof remote->failure, "%s", reason);
    remote_changed(remote);
}

/* Doubles with each failure, up to the link timeout. A random half of it keeps a fleet from
 * dialling in step. */
static uint64_t back_off(const struct remote *remote, bool calls_wait)
{
    uint64_t pause = (uint64_t)FIRST_BACK_OFF_MS << earlier(remote->failures - 1, 30);

    pause = earlier(pause, remote->mesh->limits.timeout);
    if (calls_wait)
        pause = earlier(pause, BACK_OFF_FOR_CALLS_MS);
    return pause / 2 + (pause / 2 * remote->jitter >> 16);
}

static void remote_reach(struct remote *remote, bool calls_wait)
{
    struct mesh *mesh = remote->mesh;
    uint64_t due = remote->failures ? remote->failed_at + back_off(remote, calls_wait) : 0;

    if (!mesh->operations->has_address(mesh->world, remote->name)) {
        remote->failed_stage = STAGE(DNS);
        remote->failure_code = CODE(UNREACHABLE);
        snprintf(remote->failure, sizeof remote->failure,
                 "its card has no address, and it has not dialled this host; give one with: "
                 "isokex peer add CARD --address HOST:PORT");
        calls_give_up(remote, true);
    } else if (mesh_now(mesh) < due) {
        timer_move(mesh, &remote->redial, due);
    } else if (mesh->dials_left) {
        mesh->dials_left--;
        link_dial(remote);
    } else if (list_empty(&remote->in_undialled)) {
        list_append(&mesh->undialled_remotes, &remote->in_undialled);
    }
}

static void remote_run(struct remote *remote)
{
    bool calls_wait = !list_empty(&remote->waiting);
    /* Forgotten sooner, a peer would have its share anew, and failing calls would dial without a
     * pause. */
    uint64_t kept_until = later(remote->share.paid_at,
                                remote->failures ? remote->failed_at + BACK_OFF_FOR_CALLS_MS : 0);

    if (remote->link)
        calls_send(remote);
    else if (!list_empty(&remote->candidates))
        return;
    else if (calls_wait || !list_empty(&remote->watches))
        remote_reach(remote, calls_wait);
    else if (mesh_now(remote->mesh) < kept_until)
        timer_move(remote->mesh, &remote->redial, kept_until);
    else
        remote_free(remote);
}

uint64_t mesh_run(struct mesh *mesh)
{
    uint64_t now = mesh_now(mesh);
    struct list *node;

    store_sweep(&mesh->store, now);
    for (struct deadline *due; (due = deadlines_due(&mesh->timers, now));) {
        struct timer *timer = container_of(due, struct timer, deadline);

        timer_move(mesh, timer, NEVER);
        timer->fire(mesh, timer);
    }
    lobby_run(mesh);

    mesh->dials_left = DIALS_PER_RUN;
    for (int i = 0; i < DIALS_PER_RUN && (node = list_pop(&mesh->undialled_remotes)); i++)
        remote_changed(container_of(node, struct remote, in_undialled));

    /* A flush can close a link, which changes its remote again. */
    do {
        while ((node = list_pop(&mesh->changed_remotes)))
            remote_run(container_of(node, struct remote, in_changed));
        while ((node = list_pop(&mesh->unflushed_links)))
            stream_flush(container_of(node, struct link, in_unflushed));
    } while (!list_empty(&mesh->changed_remotes));

    for (int i = 0; i < CLOSES_PER_RUN && (node = list_pop(&mesh->closed_links)); i++)
        link_free(container_of(node, struct link, in_owner));
    if (!list_empty(&mesh->closed_links) || !list_empty(&mesh->undialled_remotes))
        return now;
    return earlier(deadlines_next(&mesh->timers), store_next_sweep(&mesh->store));
}

static void review_link(struct link *link)
{
    struct mesh *mesh = link->mesh;
    struct session *session = link->session;

    if (!session)
        return; /* Its handshake will notice. */
    switch (mesh->operations->cards(mesh->world,
                                    session->has_next ? &session->next : &session->in.secret)) {
    case CARDS_REMOVED:
        link_fail(link, "the card that it proved has been removed");
        break;
    case CARDS_OUTDATED:
        session->outdated = true;
        link_reschedule(link);
        break;
    case CARDS_CURRENT:
        break;
    }
}

void mesh_review(struct mesh *mesh, const struct mesh_limits *limits)
{
    mesh->limits = *limits;
    list_for_each(node, &mesh->remotes) {
        struct remote *remote = container_of(node, struct remote, in_mesh);

        if (remote->link)
            review_link(remote->link);
        list_for_each(other, &remote->candidates)
            review_link(container_of(other, struct link, in_owner));
        remote->failures = 0; /* The change may be the cure. */
        remote_changed(remote);
    }
}

void mesh_revoke(struct mesh *mesh, const char *peer)
{
    struct remote *remote = remote_find(mesh, peer);

    if (remote) {
        remote_close_links(remote);
        calls_revoke(remote);
        watches_revoke(remote);
    }
    store_revoke(&mesh->store, peer);
}

struct mesh_figures mesh_figures(const struct mesh *mesh)
{
    struct mesh_figures figures = mesh->figures;

    figures.keys = store_count(&mesh->store);
    return figures;
}

struct mesh_ages mesh_ages(const struct mesh *mesh)
{
    const struct list *sessions = &mesh->sessions_by_age;
    uint64_t now = mesh_now(mesh), activated_at = earlier(now, watches_oldest_key(mesh));
    uint64_t keyed_at = list_empty(sessions)
                            ? now
                            : container_of(sessions->next, struct session, in_ages)->keyed_at;

    return (struct mesh_ages){now - keyed_at, now - activated_at};
}

struct mesh *mesh_new(const struct mesh_callbacks *operations, void *world, const char *own_name,
                      const struct mesh_limits *limits)
{
    struct mesh *mesh = calloc(1, sizeof *mesh);

    if (!mesh)
        return NULL;
    mesh->operations = operations;
    mesh->world = world;
    mesh->limits = *limits;
    snprintf(mesh->own_name, sizeof mesh->own_name, "%s", own_name);
    operations->random(world, &mesh->instance, sizeof mesh->instance);
    store_init(&mesh->store);
    table_init(&mesh->remotes_by_name);
    table_init(&mesh->sources);
    list_init(&mesh->remotes);
    list_init(&mesh->lobby);
    list_init(&mesh->sessions_by_age);
    list_init(&mesh->watches_by_key_age);
    list_init(&mesh->starved_watches);
    list_init(&mesh->undialled_remotes);
    list_init(&mesh->changed_remotes);
    list_init(&mesh->unflushed_links);
    list_init(&mesh->closed_links);
    return mesh;
}

void mesh_free(struct mesh *mesh)
{
    if (!mesh)
        return;
    list_for_each(node, &mesh->lobby)
        link_close(container_of(node, struct link, in_owner));
    list_for_each(node, &mesh->remotes) {
        struct remote *remote = container_of(node, struct remote, in_mesh);

        remote_close_links(remote);
        remote_free(remote);
    }
    for (struct list *node; (node = list_pop(&mesh->closed_links));)
        link_free(container_of(node, struct link, in_owner));
    store_free(&mesh->store);
    deadlines_free(&mesh->timers);
    table_free(&mesh->remotes_by_name);
    table_free(&mesh->sources);
    free(mesh);
}
