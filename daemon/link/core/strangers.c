/* Connections that have not yet proved who they are.
 *
 * Anyone can open one, and a well-formed first message costs a hash for every peer. So there are
 * only so many, the most crowded source address gives way first, and one message at a time is at
 * the gate: the newest of the least crowded source. A flood then delays mostly itself.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/internal.h"

struct source {
    uint8_t address[LINK_SOURCE_BYTES];
    struct table_node node;
    size_t links;
};

static struct source *open_source(struct mesh *mesh, const uint8_t *address)
{
    uint64_t hash = table_hash(&mesh->sources, address, LINK_SOURCE_BYTES);
    struct source *source;

    table_for_each_match(node, &mesh->sources, hash) {
        source = container_of(node, struct source, node);
        if (memcmp(source->address, address, LINK_SOURCE_BYTES) == 0)
            return source;
    }
    source = calloc(1, sizeof *source);
    if (source) {
        memcpy(source->address, address, LINK_SOURCE_BYTES);
        table_insert(&mesh->sources, &source->node, hash);
    }
    return source;
}

/* Whoever has passed the gate gives way last. */
static size_t expendability(const struct link *link)
{
    bool admitted = link->state == LINK_HANDSHAKE && link != link->mesh->scanning;

    return admitted ? link->source->links : link->source->links + link->mesh->figures.strangers;
}

static void make_room(struct mesh *mesh)
{
    struct link *victim = container_of(mesh->lobby.next, struct link, in_owner);

    list_for_each(node, &mesh->lobby) {
        struct link *link = container_of(node, struct link, in_owner);

        if (expendability(link) > expendability(victim))
            victim = link;
    }
    link_fail_busy(victim, "max-strangers connections are waiting");
}

struct link *strangers_accept(struct mesh *mesh, void *socket,
                              const uint8_t source[LINK_SOURCE_BYTES], const char *address)
{
    uint8_t challenge[CHALLENGE_BYTES];

    while (mesh->figures.strangers && mesh->figures.strangers >= mesh->limits.strangers)
        make_room(mesh);

    struct link *link = link_new(mesh, LINK_SILENT);
    if (!link)
        return NULL;
    link->source = open_source(mesh, source);
    if (!link->source) {
        link_close(link);
        return NULL;
    }
    link->source->links++;
    link->socket = socket;
    snprintf(link->address, sizeof link->address, "%s", address);
    list_append(&mesh->lobby, &link->in_owner);
    mesh->figures.strangers++;

    mesh->operations->random(mesh->world, challenge, sizeof challenge);
    channel_bind(&link->opening, "", challenge, sizeof challenge);
    link_write_frame(link, challenge, sizeof challenge);
    return link;
}

void lobby_leave(struct link *link)
{
    struct mesh *mesh = link->mesh;

    if (!link->source)
        return;
    if (link->state == LINK_KNOCKING)
        mesh->knocking--;
    if (mesh->scanning == link)
        mesh->scanning = NULL;
    if (--link->source->links == 0) {
        table_remove(&mesh->sources, &link->source->node);
        free(link->source);
    }
    link->source = NULL;
    mesh->figures.strangers--;
}

void lobby_knock_again(struct link *link)
{
    link->state = LINK_KNOCKING;
    link->mesh->knocking++;
}

void lobby_knock(struct link *link, const uint8_t *message, size_t size)
{
    if (channel_keep(&link->opening, message, size))
        lobby_knock_again(link);
}

/* Only a peer's newest connection waits for its share. */
static void put_off(struct link *link, const struct remote *remote, uint64_t turn)
{
    struct mesh *mesh = link->mesh;

    list_for_each(node, &mesh->lobby) {
        struct link *other = container_of(node, struct link, in_owner);

        if (other->state == LINK_PUT_OFF && other->put_off_for == remote)
            link_fail_busy(other, "its peer opens links faster than its share allows");
    }
    link->state = LINK_PUT_OFF;
    link->put_off_for = remote;
    timer_move(mesh, &link->timer, turn);
}

bool strangers_admit(struct link_handshake *channel, const char *peer)
{
    struct link *link = channel->link;
    struct mesh *mesh = link->mesh;

    if (mesh->scanning != link)
        return true; /* We dialled, or this is inside a link. */
    mesh->scanning = NULL;

    struct remote *remote = peer ? remote_open(mesh, peer) : NULL;
    uint64_t turn = remote ? share_try_opening(remote) : 0;
    if (turn) {
        if (turn < link->opened_at + mesh->limits.timeout)
            put_off(link, remote, turn);
        return false;
    }
    channel_forget(channel);
    return true;
}

static struct link *next_in_turn(const struct mesh *mesh)
{
    struct link *best = NULL;

    list_for_each(node, &mesh->lobby) {
        struct link *link = container_of(node, struct link, in_owner);

        if (link->state == LINK_KNOCKING && (!best || link->source->links <= best->source->links))
            best = link;
    }
    return best;
}

void lobby_run(struct mesh *mesh)
{
    for (struct link *link; mesh->knocking && !mesh->scanning && (link = next_in_turn(mesh));) {
        mesh->knocking--;
        mesh->scanning = link;
        link->state = LINK_HANDSHAKE;
        channel_respond(&link->opening);
    }
}
