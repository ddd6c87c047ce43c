#include "daemon/link/core/remote_peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"

#define FIRST_BACK_OFF_MS 50
#define BACK_OFF_FOR_CALLS_MS 500 /* The longest pause between dials while a call waits. */

/* A reload can start thousands of links, and each costs a few system calls. */
#define DIALS_PER_RUN 32

/* ---- Entries ---- */

struct remote_peer *remote_peer_find(const struct mesh *mesh, const char *name)
{
    return TABLE_FIND(&mesh->remotes.by_name, struct remote_peer, by_name, name, name,
                      strlen(name) + 1);
}

void remote_peer_changed(struct remote_peer *remote)
{
    if (list_empty(&remote->in_changed))
        list_append(&remote->mesh->remotes.changed, &remote->in_changed);
}

static void on_timer(struct timer *timer)
{
    remote_peer_changed(container_of(timer, struct remote_peer, timer));
}

void remote_peer_continue_soon(struct remote_peer *remote)
{
    timer_move(&remote->timer, mesh_now(remote->mesh));
}

struct remote_peer *remote_peer_open(struct mesh *mesh, const char *name)
{
    struct remote_peer *remote = remote_peer_find(mesh, name);

    if (!remote) {
        remote = calloc(1, sizeof *remote);
        if (!remote || !timer_add(&mesh->timers, &remote->timer, NEVER, on_timer)) {
            free(remote);
            return NULL;
        }
        remote->mesh = mesh;
        snprintf(remote->name, sizeof remote->name, "%s", name);
        list_append(&mesh->remotes.all, &remote->in_all);
        table_insert(&mesh->remotes.by_name, &remote->by_name, table_hash(name, strlen(name) + 1));
    }
    remote_peer_changed(remote);
    return remote;
}

static void close_and_free(struct remote_peer *remote)
{
    link_visit_all(remote, link_close);
    timer_remove(&remote->timer);
    table_remove(&remote->mesh->remotes.by_name, &remote->by_name);
    list_remove(&remote->in_all);
    list_remove(&remote->in_changed);
    list_remove(&remote->in_undialled);
    table_free(&remote->watches.by_subject);
    table_free(&remote->prepared_epochs);
    free(remote);
}

void remote_peers_free(struct remote_peers *remotes)
{
    list_for_each_entry(struct remote_peer, remote, &remotes->all, in_all)
        close_and_free(remote);
    table_free(&remotes->by_name);
}

/* ---- Dialling ---- */

static void set_failure(struct remote_peer *remote, Isokex__PingReply__Stage stage,
                        Isokex__Error__Code code, const char *reason)
{
    remote->failed_stage = stage;
    remote->failure_code = code;
    snprintf(remote->failure, sizeof remote->failure, "%s", reason);
    if (!remote->link)
        last_errors_set(&remote->mesh->errors, remote->name, remote->failure);
}

void remote_peer_note_failure(struct remote_peer *remote, Isokex__PingReply__Stage stage,
                              Isokex__Error__Code code, const char *reason)
{
    remote->mesh->callbacks->random(remote->mesh->data, &remote->jitter, sizeof remote->jitter);
    remote->failures++;
    remote->failed_at = mesh_now(remote->mesh);
    set_failure(remote, stage, code, reason);
    remote_peer_changed(remote);
}

/* Only a link that lasted ends the back-off: two hosts with one identity would otherwise displace
 * each other forever without a pause. The measure is our own link-timeout and not the agreed one,
 * which the peer can make as short as it likes. */
void remote_peer_link_down(struct remote_peer *remote, uint64_t opened_at)
{
    if (mesh_now(remote->mesh) - opened_at >= remote->mesh->limits.timeout / 3)
        remote->failures = 0;
}

void remote_peers_review(struct remote_peers *remotes)
{
    list_for_each_entry(struct remote_peer, remote, &remotes->all, in_all) {
        link_visit_all(remote, renewal_review);
        remote->failures = 0; /* The change may have fixed their cause, so dial at once. */
        remote_peer_changed(remote);
    }
}

/* The pause before the next dial doubles with each failure, up to link-timeout. Half of it is
 * random, so that the hosts of a fleet do not all dial at the same moment. */
static uint64_t back_off(const struct remote_peer *remote, bool calls_wait)
{
    uint64_t pause = (uint64_t)FIRST_BACK_OFF_MS << earlier(remote->failures - 1, 30);

    pause = earlier(pause, remote->mesh->limits.timeout);
    if (calls_wait)
        pause = earlier(pause, BACK_OFF_FOR_CALLS_MS);
    return pause / 2 + (pause / 2 * remote->jitter >> 16);
}

static void dial_when_due(struct remote_peer *remote, bool calls_wait)
{
    struct mesh *mesh = remote->mesh;
    uint64_t due = remote->failures ? remote->failed_at + back_off(remote, calls_wait) : 0;

    if (!mesh->callbacks->has_address(mesh->data, remote->name)) {
        set_failure(remote, PING_STAGE(DNS), ERROR_CODE(UNREACHABLE),
                    "its card has no address, and it has not connected to this host; give it an "
                    "address with: isokex peer add CARD --address HOST:PORT");
        calls_give_up(remote, true);
    } else if (mesh_now(mesh) < due) {
        timer_move(&remote->timer, due);
    } else if (mesh->remotes.dials_left) {
        mesh->remotes.dials_left--;
        link_dial(remote);
    } else if (list_empty(&remote->in_undialled)) {
        list_append(&mesh->remotes.undialled, &remote->in_undialled);
    }
}

static void run(struct remote_peer *remote)
{
    bool calls_wait = !list_empty(&remote->waiting_calls);
    /* If an unused entry were freed sooner, the peer's throttle would start afresh, and a series of
     * failing calls would dial without a pause. */
    uint64_t kept_until = later(later(remote->handshakes.paid_at, remote->endorsements.paid_at),
                                remote->failures ? remote->failed_at + BACK_OFF_FOR_CALLS_MS : 0);

    if (remote->link)
        calls_send(remote->link);
    else if (!list_empty(&remote->candidates))
        return;
    else if (calls_wait || !list_empty(&remote->watches.all))
        dial_when_due(remote, calls_wait);
    else if (mesh_now(remote->mesh) < kept_until)
        timer_move(&remote->timer, kept_until);
    else
        close_and_free(remote);
}

bool remote_peers_run(struct mesh *mesh)
{
    struct remote_peers *remotes = &mesh->remotes;
    struct list *node;

    remotes->dials_left = DIALS_PER_RUN;
    for (int i = 0; i < DIALS_PER_RUN && (node = list_pop(&remotes->undialled)); i++)
        remote_peer_changed(container_of(node, struct remote_peer, in_undialled));

    /* A flush can close a link, and then its peer needs to run again. */
    do {
        while ((node = list_pop(&remotes->changed)))
            run(container_of(node, struct remote_peer, in_changed));
        stream_flush_all(mesh);
    } while (!list_empty(&remotes->changed));
    return list_empty(&remotes->undialled);
}
