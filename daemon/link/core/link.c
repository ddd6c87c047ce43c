#include "daemon/link/core/link.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/link_timer.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "daemon/util/log.h"
#include "daemon/util/secret.h"
#include "proto/frame.h"

#define MAX_CANDIDATES 8

#define NOT_A_DAEMON(what) "the other end does not speak the isokexd link protocol: " what

/* A listener's last frame when it is overloaded. No other frame is so short. */
static const uint8_t busy_frame[] = {'b', 'u', 's', 'y'};

/* ---- Closing ---- */

static void end_session(struct link *link)
{
    struct remote_peer *remote = link->remote;

    renewal_cancel(&link->session->renewal);
    link_handshake_cancel(&link->session->calls.fresh_handshake);
    link_handshake_cancel(&link->session->peer_fresh.handshake);
    endorsements_cancel(link);
    if (remote->link != link)
        return;
    remote->link = NULL;
    link->mesh->figures.links--;
    calls_requeue(link);
    watchers_link_down(remote);
    remote_peer_link_down(remote, link->opened_at);
}

void link_close(struct link *link)
{
    if (link->state == LINK_CLOSED)
        return;
    strangers_remove(link);
    link->state = LINK_CLOSED;
    link_handshake_cancel(&link->opening);
    if (link->session)
        end_session(link);
    if (link->remote)
        remote_peer_changed(link->remote);
    timer_remove(&link->timer);
    list_remove(&link->in_unflushed);
    list_move_to_end(&link->mesh->closed_links, &link->in_list);
}

void link_free_closed(struct mesh *mesh, size_t limit)
{
    for (struct list *node; limit-- && (node = list_pop(&mesh->closed_links));) {
        struct link *link = container_of(node, struct link, in_list);

        secret_free(link->session, sizeof *link->session);
        if (link->socket)
            mesh->callbacks->close(mesh->data, link->socket);
        pieces_clear(&link->preamble.theirs);
        free(link->outbox);
        free(link->partial);
        free(link);
    }
}

void link_visit_all(struct remote_peer *remote, void (*visit)(struct link *link))
{
    if (remote->link)
        visit(remote->link);
    list_for_each_entry(struct link, link, &remote->candidates, in_list)
        visit(link);
}

static void end_in_failure(struct link *link, Isokex__PingReply__Stage stage,
                           Isokex__Error__Code code, const char *reason)
{
    struct remote_peer *remote = link->remote;
    enum link_state state = link->state;

    if (state == LINK_CLOSED)
        return;
    link_close(link);
    if (!remote) {
        link->mesh->figures.strangers_dropped++;
        /* A port scan or a load balancer's check sends nothing, and should not fill the log. */
        log_at(link->has_spoken || code == ERROR_CODE(BUSY) ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
               "dropped a connection to the link port from %s: %s", link->address, reason);
        return;
    }
    if (remote->link || !list_empty(&remote->candidates))
        return; /* Another link remains, as when both ends dialled at once. Nothing has failed. */

    if (state == LINK_READY) {
        log_info("the link with %s has ended: %s", QUOTE(remote->name), reason);
    } else {
        link->mesh->figures.links_failed++;
        log_at(remote->failures ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, "no link with %s: %s",
               QUOTE(remote->name), reason);
    }
    remote_peer_note_failure(remote, stage, code, reason);
    if (state != LINK_READY)
        calls_give_up(remote, false);
}

/* The listener may have hung up because it still lacks our card in the newest suite. If there is
 * another suite, closes the link so that the next dial tries that one. Anyone on the path can hang
 * up too, so that link makes no key until the peer itself has declined an upgrade (hello.c). */
static bool fall_back(struct link *link)
{
    struct mesh *mesh = link->mesh;

    if (link->state != LINK_HANDSHAKE ||
        !mesh->callbacks->has_fallback(mesh->data, link->remote->name, link->fallback + 1))
        return false;
    link->remote->fallback = link->fallback + 1;
    link_close(link);
    return true;
}

void link_lost(struct link *link, Isokex__PingReply__Stage stage, const char *reason)
{
    /* A listener that refuses our handshake just hangs up, so list the likely causes. */
    if (!link->dialled || stage != PING_STAGE(CONNECT) ||
        (link->state != LINK_HANDSHAKE && link->state != LINK_GREETING))
        end_in_failure(link, stage, ERROR_CODE(UNREACHABLE), reason);
    else if (!fall_back(link))
        link_fail(
            link,
            "the peer ended the handshake (%s); check that it has this host's card%s, that its "
            "card here is current, and that the address is its own; its log has the cause",
            reason, link->preamble.ours ? " or accepts its endorsement" : "");
}

void link_fail(struct link *link, const char *format, ...)
{
    char reason[sizeof link->remote->failure];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    end_in_failure(link,
                   link->state == LINK_CONNECTING ? PING_STAGE(CONNECT) : PING_STAGE(HANDSHAKE),
                   ERROR_CODE(UNREACHABLE), reason);
}

void link_fail_busy(struct link *link, const char *reason)
{
    struct error cause;

    if (!link->dialled && !link->session)
        link_write(link, busy_frame, sizeof busy_frame);
    error_set(&cause, 0, "this daemon is busy: %s", reason);
    end_in_failure(link, PING_STAGE(HANDSHAKE), ERROR_CODE(BUSY), cause.text);
}

/* ---- Opening ---- */

/* Closes the oldest candidate if there are too many. A peer that never says Hello could otherwise
 * hold any number of descriptors. */
static void limit_candidates(struct remote_peer *remote)
{
    size_t count = 0;

    list_for_each_entry(struct link, link, &remote->candidates, in_list)
        count++;
    if (count > MAX_CANDIDATES)
        link_close(container_of(remote->candidates.next, struct link, in_list));
}

static void on_authenticated(struct link *link, const struct ake_result *secret)
{
    struct remote_peer *remote = remote_peer_open(link->mesh, secret->peer_name);

    link->outbox = remote ? calloc(1, sizeof *link->outbox) : NULL;
    link->session = link->outbox ? secret_alloc(sizeof *link->session) : NULL;
    if (!link->session) {
        link_fail(link, LINK_NO_MEMORY);
        return;
    }
    strangers_remove(link);
    link->state = LINK_GREETING;
    link->remote = remote;
    list_move_to_end(&remote->candidates, &link->in_list);
    limit_candidates(remote);

    pieces_clear(&link->preamble.theirs);
    endorsements_init(link);
    renewal_init(link);
    calls_init(link);
    offers_init(link);
    stream_start_in(link, secret);
    if (!link->dialled)
        hello_greet(link);
}

void link_make_ready(struct link *link)
{
    link->state = LINK_READY;
    list_remove(&link->in_list);
    link->remote->link = link;
    link->remote->fallback = 0;
    last_errors_forget(&link->mesh->errors, link->remote->name);
    link->mesh->figures.links++;
    link->mesh->figures.links_made++;
}

struct link *link_new(struct mesh *mesh, enum link_state state)
{
    static const struct link_handshake_kind opening = {"", BODY(_NOT_SET),
                                                       .established = on_authenticated};
    struct link *link = malloc(sizeof *link);
    uint64_t now = mesh_now(mesh);

    if (!link)
        return NULL;
    *link = (struct link){
        .mesh = mesh, .state = state, .opened_at = now, .opening = {link, .kind = &opening}};
    if (!timer_add(&mesh->timers, &link->timer, now + mesh->limits.timeout, link_timer_fire)) {
        free(link);
        return NULL;
    }
    return link;
}

void link_dial(struct remote_peer *remote)
{
    struct mesh *mesh = remote->mesh;
    struct link *link = link_new(mesh, LINK_CONNECTING);
    struct error error;

    if (!link) {
        remote_peer_note_failure(remote, PING_STAGE(CONNECT), ERROR_CODE(UNREACHABLE),
                                 LINK_NO_MEMORY);
        return;
    }
    link->dialled = true;
    link->fallback = remote->fallback;
    remote->fallback = 0;
    link->remote = remote;
    list_append(&remote->candidates, &link->in_list);
    link->socket = mesh->callbacks->dial(mesh->data, link, remote->name, &error);
    if (!link->socket)
        link_fail(link, "%s", error.text);
}

void link_connected(struct link *link, const char *address)
{
    if (link->state != LINK_CONNECTING)
        return;
    link->state = LINK_CHALLENGE;
    snprintf(link->address, sizeof link->address, "%s", address);
}

/* ---- Frames ---- */

void link_write_in_place(struct link *link, uint8_t *frame, size_t body_size)
{
    struct mesh *mesh = link->mesh;

    if (link->state == LINK_CLOSED)
        return;
    frame_put_header(frame, body_size);
    link->backlog =
        mesh->callbacks->write(mesh->data, link->socket, frame, FRAME_HEADER_SIZE + body_size);
}

void link_write(struct link *link, const uint8_t *body, size_t size)
{
    uint8_t frame[FRAME_HEADER_SIZE + LINK_MAX_FRAME];

    memcpy(frame + FRAME_HEADER_SIZE, body, size);
    link_write_in_place(link, frame, size);
}

/* This frame is not authenticated. That is safe: it only changes the message for a failure, and
 * whoever can forge it could also cut the connection. */
static bool says_busy(const struct link *link, const uint8_t *body, size_t size)
{
    return link->dialled && link->state != LINK_READY && size == sizeof busy_frame &&
           memcmp(body, busy_frame, size) == 0;
}

static void on_frame(struct link *link, const uint8_t *body, size_t size)
{
    if (says_busy(link, body, size))
        end_in_failure(link, PING_STAGE(HANDSHAKE), ERROR_CODE(BUSY),
                       "the peer is busy, and refused this connection; try again, or see its log");
    else if (link->session)
        stream_receive(link, body, size);
    else if (link->stranger.wait == STRANGER_SILENT)
        preamble_on_stranger_frame(link, SPAN(body, size));
    else if (link->state == LINK_HANDSHAKE && link->stranger.wait == STRANGER_NOT_WAITING)
        link_handshake_receive(&link->opening, body, size);
    else if (link->state == LINK_CHALLENGE && size == LINK_CHALLENGE_BYTES)
        preamble_on_challenge(link, body);
    else if (link->state == LINK_ASKED)
        preamble_on_answer(link, SPAN(body, size));
    else
        link_fail(link, NOT_A_DAEMON("it sent an unexpected frame"));
}

/* Handles the whole frames at the start of `bytes`, and returns their total size. */
static size_t take_frames(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t taken = 0, body;

    while (link->state != LINK_CLOSED) {
        enum frame_state state = frame_peek(&body, bytes + taken, size - taken, LINK_MAX_FRAME);

        if (state == FRAME_BAD_LENGTH)
            link_fail(link, NOT_A_DAEMON("it announced a frame of %zu bytes"), body);
        if (state != FRAME_WHOLE)
            break;
        on_frame(link, bytes + taken + FRAME_HEADER_SIZE, body);
        taken += FRAME_HEADER_SIZE + body;
    }
    return taken;
}

/* Copies bytes to the partial frame: up to the end of its header while that is incomplete, and else
 * up to the end of its body. Handles the frame once it is whole. Returns how many it copied. */
static size_t extend_partial(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t body;

    (void)frame_peek(&body, link->partial, link->partial_size, LINK_MAX_FRAME);
    size = earlier(size, FRAME_HEADER_SIZE + body - link->partial_size);
    memcpy(link->partial + link->partial_size, bytes, size);
    link->partial_size += size;
    link->partial_size -= take_frames(link, link->partial, link->partial_size);
    return size;
}

void link_receive(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t taken = 0;

    link->has_spoken = true;
    link_timer_check(link);
    while (link->partial_size && taken < size && link->state != LINK_CLOSED)
        taken += extend_partial(link, bytes + taken, size - taken);
    if (link->partial_size)
        return;
    taken += take_frames(link, bytes + taken, size - taken);
    if (taken == size || link->state == LINK_CLOSED)
        return;
    if (!link->partial)
        link->partial = malloc(FRAME_HEADER_SIZE + LINK_MAX_FRAME);
    if (!link->partial) {
        link_fail(link, LINK_NO_MEMORY);
        return;
    }
    link->partial_size = size - taken;
    memcpy(link->partial, bytes + taken, link->partial_size);
}
