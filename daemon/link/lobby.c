/* Connections that have not yet proved who they are.
 *
 * Anyone can open one, and a well-formed first message costs a hash for every peer. So there are
 * only so many, the most crowded source address gives way first, and one message at a time is at
 * the gate: the newest of the least crowded source. A flood then delays mostly itself.
 */
#include <stdlib.h>
#include <string.h>

#include "daemon/link/internal.h"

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
    link_fail(victim, "max-strangers connections are waiting");
}

struct link *link_accept(struct mesh *mesh, void *socket, const uint8_t source[LINK_SOURCE_BYTES])
{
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
    list_append(&mesh->lobby, &link->in_owner);
    mesh->figures.strangers++;

    mesh->operations->random(mesh->world, link->challenge, CHALLENGE_BYTES);
    link_write_frame(link, link->challenge, CHALLENGE_BYTES);
    return link;
}

void lobby_leave(struct link *link)
{
    struct mesh *mesh = link->mesh;

    if (!link->source)
        return;
    if (link->state == LINK_KNOCKING)
        mesh->knocking--;
    channel_admitted(&link->opening);
    if (--link->source->links == 0) {
        table_remove(&mesh->sources, &link->source->node);
        free(link->source);
    }
    link->source = NULL;
    mesh->figures.strangers--;
}

void lobby_knock(struct link *link, const uint8_t *message, size_t size)
{
    link->knock = malloc(size);
    if (!link->knock) {
        link_fail(link, "out of memory");
        return;
    }
    memcpy(link->knock, message, size);
    link->knock_size = size;
    link->state = LINK_KNOCKING;
    link->mesh->knocking++;
}

void channel_admitted(struct channel *channel)
{
    struct mesh *mesh = channel->link->mesh;

    if (mesh->scanning == channel->link)
        mesh->scanning = NULL;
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
        link_start_opening(link, link->challenge);
        channel_receive(&link->opening, link->knock, link->knock_size);
        free(link->knock);
        link->knock = NULL;
    }
}
