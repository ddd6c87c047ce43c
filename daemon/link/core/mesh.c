#include "daemon/link/core/mesh.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/link/core/session.h"

/* A reload can close thousands of links, and each socket costs a few system calls. */
#define CLOSES_PER_RUN 256

struct mesh *mesh_new(const struct mesh_callbacks *callbacks, void *data, const char *own_name,
                      const struct mesh_limits *limits)
{
    struct mesh *mesh = calloc(1, sizeof *mesh);

    if (!mesh)
        return NULL;
    mesh->callbacks = callbacks;
    mesh->data = data;
    mesh->limits = *limits;
    snprintf(mesh->own_name, sizeof mesh->own_name, "%s", own_name);
    callbacks->random(data, &mesh->instance, sizeof mesh->instance);
    return mesh;
}

void mesh_free(struct mesh *mesh)
{
    if (!mesh)
        return;
    strangers_free(&mesh->strangers);
    remote_peers_free(&mesh->remotes);
    link_free_closed(mesh, SIZE_MAX);
    key_store_free(&mesh->store);
    last_errors_free(&mesh->errors);
    deadlines_free(&mesh->timers);
    free(mesh);
}

uint64_t mesh_run(struct mesh *mesh)
{
    uint64_t now = mesh_now(mesh);

    key_store_sweep(&mesh->store, now);
    timer_fire_due(&mesh->timers, now);
    strangers_run(mesh);

    bool all_dialled = remote_peers_run(mesh);
    link_free_closed(mesh, CLOSES_PER_RUN);
    if (!all_dialled || !list_empty(&mesh->closed_links))
        return now;
    return earlier(deadlines_next(&mesh->timers), key_store_next_sweep(&mesh->store));
}

void mesh_review(struct mesh *mesh, const struct mesh_limits *limits)
{
    mesh->limits = *limits;
    endorsements_review(mesh); /* First, since a renewal may need what it sends. */
    remote_peers_review(&mesh->remotes);
}

void mesh_revoke(struct mesh *mesh, const char *peer)
{
    struct remote_peer *remote = remote_peer_find(mesh, peer);

    if (remote) {
        link_visit_all(remote, link_close);
        calls_revoke(remote);
        watchers_revoke(remote);
    }
    key_store_revoke(&mesh->store, peer);
    last_errors_forget(&mesh->errors, peer);
}

struct link_peer_state mesh_peer_state(const struct mesh *mesh, const char *peer)
{
    const struct remote_peer *remote = remote_peer_find(mesh, peer);

    return (struct link_peer_state){remote && remote->link, last_errors_get(&mesh->errors, peer)};
}

bool mesh_uses_peer(const struct mesh *mesh, const char *peer)
{
    const struct remote_peer *remote = remote_peer_find(mesh, peer);

    if (remote && (remote->link || !list_empty(&remote->candidates) ||
                   !list_empty(&remote->waiting_calls) || !list_empty(&remote->watches.all)))
        return true;
    return key_store_has_peer(&mesh->store, peer);
}

struct mesh_figures mesh_figures(const struct mesh *mesh)
{
    struct mesh_figures figures = mesh->figures;
    uint64_t now = mesh_now(mesh);

    figures.keys = key_store_count(&mesh->store);
    figures.link_secret_age = now - earlier(now, renewal_oldest_secret(mesh));
    figures.watch_key_age = now - earlier(now, epochs_oldest_key(mesh));
    return figures;
}
