/* The life of one link: its end, its opening and the frames that arrive. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/internal.h"
#include "daemon/util/log.h"
#include "daemon/util/secret.h"

#define MAX_CANDIDATES 8

/* A listener's last frame when it has no room. No other frame is so short. */
static const uint8_t busy_frame[] = {'b', 'u', 's', 'y'};

/* ---- The end ---- */

static void end_session(struct link *link)
{
    struct session *session = link->session;
    struct remote *remote = link->remote;

    channel_cancel(&session->renewal);
    channel_cancel(&session->own_fresh);
    channel_cancel(&session->peer_fresh);
    list_remove(&session->in_ages);
    if (remote->link != link)
        return;
    remote->link = NULL;
    link->mesh->figures.links--;
    calls_requeue(remote, session);
    watches_link_down(remote);

    /* Only a link that lasted ends the back-off: two hosts with one identity take turns forever.
     * The timeout is ours, since the peer could make its own as short as it likes. */
    if (mesh_now(link->mesh) - link->opened_at >= link->mesh->limits.timeout / 3)
        remote->failures = 0;
}

void link_close(struct link *link)
{
    struct mesh *mesh = link->mesh;

    if (link->state == LINK_CLOSED)
        return;
    lobby_leave(link);
    link->state = LINK_CLOSED;
    channel_cancel(&link->opening);
    if (link->session)
        end_session(link);
    if (link->remote)
        remote_changed(link->remote);
    timer_remove(mesh, &link->timer);
    list_remove(&link->in_unflushed);
    list_remove(&link->in_owner);
    list_append(&mesh->closed_links, &link->in_owner);
}

void link_free(struct link *link)
{
    const struct mesh *mesh = link->mesh;

    secret_free(link->session, sizeof *link->session);
    if (link->socket)
        mesh->operations->close(mesh->world, link->socket);
    free(link->outbox);
    free(link->partial);
    free(link);
}

static void end_in_failure(struct link *link, Isokex__PingReply__Stage stage,
                           Isokex__Error__Code code, const char *reason)
{
    struct remote *remote = link->remote;
    enum link_state state = link->state;

    if (state == LINK_CLOSED)
        return;
    link_close(link);
    if (!remote) {
        link->mesh->figures.strangers_dropped++;
        /* A port scan or a load balancer's check sends nothing, and is no news. */
        log_at(link->has_spoken || code == CODE(BUSY) ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG,
               "dropped a connection to the link port from %s: %s", link->address, reason);
        return;
    }
    if (remote->link || !list_empty(&remote->candidates))
        return; /* Both dialled at once, and this one lost. */

    if (state == LINK_READY) {
        log_info("the link with %s has ended: %s", QUOTE(remote->name), reason);
    } else {
        link->mesh->figures.links_failed++;
        log_at(remote->failures ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, "no link with %s: %s",
               QUOTE(remote->name), reason);
    }
    remote_note_failure(remote, stage, code, reason);
    if (state != LINK_READY)
        calls_give_up(remote, false);
}

void link_lost(struct link *link, Isokex__PingReply__Stage stage, const char *reason)
{
    struct error cause;

    if (link->dialled && stage == STAGE(CONNECT) &&
        (link->state == LINK_HANDSHAKE || link->state == LINK_GREETING)) {
        /* A listener that refuses us gives no reason. */
        stage = STAGE(HANDSHAKE);
        error_set(&cause, 0,
                  "it ended the handshake (%s); check that it has this host's card, that the card "
                  "here is its current one, and that the address is its own; its log has the cause",
                  reason);
        reason = cause.text;
    }
    end_in_failure(link, stage, CODE(UNREACHABLE), reason);
}

void link_fail(struct link *link, const char *format, ...)
{
    char reason[sizeof link->remote->failure];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    end_in_failure(link, link->state == LINK_CONNECTING ? STAGE(CONNECT) : STAGE(HANDSHAKE),
                   CODE(UNREACHABLE), reason);
}

void link_fail_busy(struct link *link, const char *reason)
{
    struct error cause;

    if (!link->dialled && !link->session)
        link_write_frame(link, busy_frame, sizeof busy_frame);
    error_set(&cause, 0, "this daemon is busy: %s", reason);
    end_in_failure(link, STAGE(HANDSHAKE), CODE(BUSY), cause.text);
}

/* ---- The opening ---- */

/* By name, which survives a rotation. */
static bool we_lead(const struct mesh *mesh, const struct ake_result *secret)
{
    int order = strcmp(mesh->own_name, secret->peer_name);

    if (order == 0)
        order = memcmp(secret->own_fingerprint, secret->peer_fingerprint, FINGERPRINT_BYTES);
    return order < 0;
}

/* A peer that never says Hello would otherwise hold any number of descriptors. */
static void limit_candidates(struct remote *remote)
{
    size_t count = 0;

    list_for_each(node, &remote->candidates)
        count++;
    if (count > MAX_CANDIDATES)
        link_close(container_of(remote->candidates.next, struct link, in_owner));
}

static void on_authenticated(struct link *link, const struct ake_result *secret)
{
    struct mesh *mesh = link->mesh;
    struct remote *remote = remote_open(mesh, secret->peer_name);

    link->outbox = remote ? calloc(1, sizeof *link->outbox) : NULL;
    struct session *session = link->outbox ? secret_alloc(sizeof *session) : NULL;
    if (!session) {
        link_fail(link, "out of memory");
        return;
    }
    lobby_leave(link);
    link->state = LINK_GREETING;
    link->session = session;
    link->remote = remote;
    list_remove(&link->in_owner);
    list_append(&remote->candidates, &link->in_owner);
    limit_candidates(remote);

    session->leads = we_lead(mesh, secret);
    session->keyed_at = mesh_now(mesh);
    list_append(&mesh->sessions_by_age, &session->in_ages);
    renewal_init(link);
    calls_init(link);
    offers_init(link);
    stream_start_in(link, secret);
    if (!link->dialled)
        link_greet(link);
}

struct link *link_new(struct mesh *mesh, enum link_state state)
{
    struct link *link = malloc(sizeof *link);
    uint64_t now = mesh_now(mesh);

    if (!link)
        return NULL;
    *link = (struct link){
        .mesh = mesh,
        .state = state,
        .opened_at = now,
        .opening = {.link = link, .send = link_write_frame, .established = on_authenticated},
    };
    list_init(&link->in_owner);
    list_init(&link->in_unflushed);
    if (!timer_add(mesh, &link->timer, now + mesh->limits.timeout, link_on_timer)) {
        free(link);
        return NULL;
    }
    return link;
}

void link_dial(struct remote *remote)
{
    struct mesh *mesh = remote->mesh;
    struct link *link = link_new(mesh, LINK_CONNECTING);
    struct error error;

    if (!link) {
        remote_note_failure(remote, STAGE(CONNECT), CODE(UNREACHABLE), "out of memory");
        return;
    }
    link->dialled = true;
    link->remote = remote;
    list_append(&remote->candidates, &link->in_owner);
    link->socket = mesh->operations->dial(mesh->world, link, remote->name, &error);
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

static void on_challenge(struct link *link, const uint8_t *challenge)
{
    link->state = LINK_HANDSHAKE;
    channel_bind(&link->opening, "", challenge, CHALLENGE_BYTES);
    channel_initiate(&link->opening, NULL);
}

/* ---- Frames ---- */

/* Anyone on the path could send it, so it only explains a failure that they could cause anyway. */
static bool says_busy(const struct link *link, const uint8_t *body, size_t size)
{
    return link->dialled && link->state != LINK_READY && size == sizeof busy_frame &&
           memcmp(body, busy_frame, size) == 0;
}

static void on_frame(struct link *link, const uint8_t *body, size_t size)
{
    if (says_busy(link, body, size))
        end_in_failure(link, STAGE(HANDSHAKE), CODE(BUSY),
                       "it is busy, and turned this connection away; try again, or see its log");
    else if (link->session)
        stream_receive(link, body, size);
    else if (link->state == LINK_HANDSHAKE)
        channel_receive(&link->opening, body, size);
    else if (link->state == LINK_SILENT)
        lobby_knock(link, body, size);
    else if (link->state == LINK_CHALLENGE && size == CHALLENGE_BYTES)
        on_challenge(link, body);
    else
        link_fail(link, "it does not speak the link protocol");
}

/* Returns how many bytes were whole frames. */
static size_t take_frames(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t taken = 0, body;

    while (link->state != LINK_CLOSED) {
        enum frame_state state = frame_peek(&body, bytes + taken, size - taken, LINK_MAX_FRAME);

        if (state == FRAME_BAD_LENGTH)
            link_fail(link, "it does not speak the link protocol: a frame claims %zu bytes", body);
        if (state != FRAME_WHOLE)
            break;
        on_frame(link, bytes + taken + FRAME_HEADER_SIZE, body);
        taken += FRAME_HEADER_SIZE + body;
    }
    return taken;
}

/* Adds to the partial frame what it lacks, or its header first. Returns how much it took. */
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
    link_check_deadlines(link);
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
        link_fail(link, "out of memory");
        return;
    }
    link->partial_size = size - taken;
    memcpy(link->partial, bytes + taken, link->partial_size);
}
