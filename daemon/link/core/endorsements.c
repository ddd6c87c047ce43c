#include "daemon/link/core/endorsements.h"

#include <stdlib.h>
#include <string.h>

#include "common/endorsement.h"
#include "daemon/link/core/link_timer.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "daemon/link/core/throttle.h"
#include "daemon/util/log.h"

#define BUSY_RETRY_MS 1000
#define MAX_WAITING_BYTES ((size_t)4 * ENDORSEMENT_MAX_BYTES)

struct waiting_endorsement {
    struct list in_waiting;
    struct pieces pieces;
};

/* ---- Ours ---- */

void endorsements_init(struct link *link)
{
    link->session->endorsements.sent[0] = link->preamble.ours;
}

static void send_piece(struct link *link, size_t total, struct span piece)
{
    SEND(link, BODY(ENDORSEMENT),
         .endorsement = MESSAGE(Link__Piece, link__piece, .total = (uint32_t)total,
                                .data = BYTES(piece.bytes, piece.size)));
}

static bool was_sent(const struct link_endorsements *endorsements, uint64_t hash)
{
    for (size_t i = 0; i < LINK_MAX_IDENTITIES; i++)
        if (endorsements->sent[i] == hash)
            return true;
    return false;
}

void endorsements_share(struct link *link)
{
    struct link_endorsements *endorsements = &link->session->endorsements;
    struct span ours[LINK_MAX_IDENTITIES];
    uint64_t hashes[LINK_MAX_IDENTITIES] = {0};

    if (!link->preamble.endorsed || link->session->terms.version == 1)
        return;

    size_t count = link->mesh->callbacks->own_endorsements(link->mesh->data, ours);
    for (size_t i = 0; i < count; i++) {
        hashes[i] = table_hash(ours[i].bytes, ours[i].size);
        if (!was_sent(endorsements, hashes[i]))
            pieces_send(link, ours[i], send_piece);
    }
    memcpy(endorsements->sent, hashes, sizeof hashes);
}

void endorsements_review(struct mesh *mesh)
{
    struct span ours[LINK_MAX_IDENTITIES];
    size_t count = mesh->callbacks->own_endorsements(mesh->data, ours);
    uint64_t hash = 0;

    for (size_t i = 0; i < count; i++)
        hash ^= table_hash(ours[i].bytes, ours[i].size);
    if (hash == mesh->endorsements_hash)
        return;
    mesh->endorsements_hash = hash;
    list_for_each_entry(struct remote_peer, remote, &mesh->remotes.all, in_all)
        if (remote->link)
            endorsements_share(remote->link);
}

/* ---- The peer's ---- */

static struct waiting_endorsement *oldest(const struct link_endorsements *endorsements)
{
    return container_of(endorsements->waiting.next, struct waiting_endorsement, in_waiting);
}

static void drop_oldest(struct link *link)
{
    struct link_endorsements *endorsements = &link->session->endorsements;
    struct waiting_endorsement *dropped =
        container_of(list_pop(&endorsements->waiting), struct waiting_endorsement, in_waiting);

    if (endorsements->checking)
        link->mesh->callbacks->check_cancel(link->mesh->data, endorsements->checking);
    endorsements->checking = NULL;
    endorsements->retry_at = 0;
    endorsements->waiting_count--;
    endorsements->waiting_bytes -= dropped->pieces.size;
    pieces_clear(&dropped->pieces);
    free(dropped);
}

void endorsements_cancel(struct link *link)
{
    while (link->session->endorsements.waiting_count)
        drop_oldest(link);
    pieces_clear(&link->session->endorsements.arriving);
}

/* Takes over the endorsement that has just arrived. If too many wait, the newest are kept. */
static void enqueue(struct link *link)
{
    struct link_endorsements *endorsements = &link->session->endorsements;
    struct waiting_endorsement *added = malloc(sizeof *added);

    if (!added) {
        link_fail(link, LINK_NO_MEMORY);
        return;
    }
    *added = (struct waiting_endorsement){.pieces = endorsements->arriving};
    endorsements->arriving = (struct pieces){0};
    list_append(&endorsements->waiting, &added->in_waiting);
    endorsements->waiting_count++;
    endorsements->waiting_bytes += added->pieces.size;
    while (endorsements->waiting_count > LINK_MAX_IDENTITIES ||
           endorsements->waiting_bytes > MAX_WAITING_BYTES)
        drop_oldest(link);
    link_timer_update(link);
}

void endorsements_on_piece(struct link *link, const Isokex__Link__Piece *piece)
{
    struct pieces *arriving = &link->session->endorsements.arriving;
    struct mesh *mesh = link->mesh;

    if (!pieces_add(arriving, link, piece->total, SPAN(piece->data.data, piece->data.len)) ||
        !pieces_whole(arriving).size)
        return;
    if (mesh->callbacks->acquaintance(mesh->data, link->remote->name) == PEER_PINNED)
        pieces_clear(arriving); /* The peer cannot know that we have no use for it. */
    else
        enqueue(link);
}

uint64_t endorsements_due(const struct link *link)
{
    const struct link_endorsements *endorsements = &link->session->endorsements;

    return endorsements->waiting_count && !endorsements->checking
               ? later(throttle_endorsement_due(link->remote), endorsements->retry_at)
               : NEVER;
}

void endorsements_check(struct link *link)
{
    struct link_endorsements *endorsements = &link->session->endorsements;
    struct mesh *mesh = link->mesh;
    struct error error;

    throttle_charge_endorsement(link->remote);
    endorsements->checking = mesh->callbacks->check_start(
        mesh->data, link, link->remote->name, pieces_whole(&oldest(endorsements)->pieces), &error);
    if (!endorsements->checking)
        endorsements_checked(link, &error);
}

void endorsements_checked(struct link *link, const struct error *error)
{
    struct link_endorsements *endorsements = &link->session->endorsements;

    endorsements->checking = NULL;
    if (error && error->code == ERROR_CODE(BUSY)) {
        /* The peer sends each only once, so it is kept for another try. */
        if (!endorsements->retry_at)
            log_warning("cannot take a new endorsement from %s yet: %s", QUOTE(link->remote->name),
                        error->text);
        endorsements->retry_at = mesh_now(link->mesh) + BUSY_RETRY_MS;
    } else if (error) {
        log_warning("refused a new endorsement from %s, whose link stays up: %s",
                    QUOTE(link->remote->name), error->text);
        drop_oldest(link);
    } else {
        drop_oldest(link);
        renewal_review(link);
    }
    link_timer_update(link);
}

/* A ready link does not wait for a daemon that is busy, or its renewal might never be answered. */
bool endorsements_are_pending(const struct link *link)
{
    const struct link_endorsements *endorsements = &link->session->endorsements;

    return endorsements->waiting_count && (!endorsements->retry_at || link->state != LINK_READY);
}
