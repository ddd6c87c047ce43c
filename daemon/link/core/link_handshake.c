/* The handshakes of a link, and its renewal by one that runs inside it. */
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/internal.h"

void channel_bind(struct link_handshake *channel, const char *label, const uint8_t *context,
                  size_t size)
{
    const struct session *session = channel->link->session;

    channel->label = session && session->version >= 2 ? label : "";
    memcpy(channel->context, context, size);
    channel->context_size = size;
}

static void start(struct link_handshake *channel, bool initiator, const uint32_t *uid)
{
    struct link *link = channel->link;
    struct mesh *mesh = link->mesh;
    struct link_handshake_terms terms = {
        .initiator = initiator,
        .on_link = link->session != NULL,
        .peer = link->remote ? link->remote->name : NULL,
        .label = channel->label,
        .context = channel->context,
        .context_size = channel->context_size,
        .uid = uid,
    };

    channel->handshake = mesh->operations->handshake_start(mesh->world, channel, &terms);
    if (!channel->handshake)
        link_fail(link, "out of memory");
}

void channel_initiate(struct link_handshake *channel, const uint32_t *uid)
{
    start(channel, true, uid);
}

bool channel_keep(struct link_handshake *channel, const uint8_t *message, size_t size)
{
    channel->first = malloc(size);
    if (!channel->first) {
        link_fail(channel->link, "out of memory");
        return false;
    }
    memcpy(channel->first, message, size);
    channel->first_size = size;
    return true;
}

void channel_forget(struct link_handshake *channel)
{
    free(channel->first);
    channel->first = NULL;
}

void channel_respond(struct link_handshake *channel)
{
    start(channel, false, NULL);
    if (channel->handshake)
        channel_receive(channel, channel->first, channel->first_size);
}

void channel_respond_later(struct link_handshake *channel, const uint8_t *message, size_t size)
{
    if (channel_keep(channel, message, size))
        link_reschedule(channel->link);
}

void channel_receive(struct link_handshake *channel, const uint8_t *message, size_t size)
{
    struct mesh *mesh = channel->link->mesh;

    if (channel->handshake)
        mesh->operations->handshake_receive(mesh->world, channel->handshake, message, size);
    else
        link_fail(channel->link, "it sent a handshake message out of turn");
}

void channel_cancel(struct link_handshake *channel)
{
    struct mesh *mesh = channel->link->mesh;

    if (channel->handshake)
        mesh->operations->handshake_cancel(mesh->world, channel->handshake);
    channel->handshake = NULL;
    channel_forget(channel);
}

void link_handshake_send(struct link_handshake *channel, const uint8_t *message, size_t size)
{
    channel->send(channel->link, message, size);
}

void link_handshake_established(struct link_handshake *channel, const struct ake_result *secret,
                                const uint8_t *last, size_t size)
{
    struct link *link = channel->link;

    channel->handshake = NULL;
    if (link->remote && strcmp(secret->peer_name, link->remote->name) != 0) {
        link_fail(link, "the handshake proved another peer");
        return;
    }
    if (last)
        channel->send(link, last, size);
    channel->established(link, secret);
}

void link_handshake_failed(struct link_handshake *channel, bool busy, const char *reason)
{
    struct link *link = channel->link;

    channel->handshake = NULL;
    if (link->state == LINK_PUT_OFF)
        return; /* It starts again at its turn. */
    if (busy)
        link_fail_busy(link, reason);
    else
        link_fail(link, "%s", reason);
}

/* ---- Renewal. The dialler initiates; the listener is the first to switch streams. ---- */

static void send_renewal(struct link *link, const uint8_t *message, size_t size)
{
    SEND(link, RENEWAL, renewal, {size, (uint8_t *)message});
}

static void switch_out(struct link *link)
{
    stream_end_out(link);
    stream_start_out(link, &link->session->next);
}

static void on_renewed(struct link *link, const struct ake_result *secret)
{
    link->session->next = *secret;
    link->session->has_next = true;
    if (!link->dialled)
        switch_out(link);
}

void renewal_init(struct link *link)
{
    link->session->renewal =
        (struct link_handshake){.link = link, .send = send_renewal, .established = on_renewed};
}

static void renewal_bind(struct session *session)
{
    session->used = session->outdated = false;
    channel_bind(&session->renewal, "renewal", session->in.secret.session, SESSION_BYTES);
}

void renewal_start(struct link *link)
{
    renewal_bind(link->session);
    channel_initiate(&link->session->renewal, NULL);
}

void renewal_on_message(struct link *link, const uint8_t *message, size_t size)
{
    struct session *session = link->session;
    struct link_handshake *renewal = &session->renewal;

    if (link->dialled || renewal->handshake || renewal->first || session->has_next) {
        channel_receive(renewal, message, size);
        return;
    }
    renewal->turn_at = share_book_renewal(link);
    renewal_bind(session);
    channel_respond_later(renewal, message, size);
}

void renewal_on_stream_end(struct link *link)
{
    struct session *session = link->session;

    if (!session->has_next) {
        link_fail(link, "it ended its stream without a renewal");
        return;
    }
    stream_start_in(link, &session->next);
    if (link->dialled)
        switch_out(link);
    sodium_memzero(&session->next, sizeof session->next);
    session->has_next = false;
    session->keyed_at = mesh_now(link->mesh);
    list_remove(&session->in_ages);
    list_append(&link->mesh->sessions_by_age, &session->in_ages);
    link->mesh->figures.renewals++;
    link_reschedule(link);
}
