/* The handshakes of a link, and its renewal by one that runs inside it. */
#include <string.h>

#include "daemon/link/internal.h"

void channel_start(struct channel *channel, bool initiator, const uint8_t *context, size_t size)
{
    struct link *link = channel->link;
    struct mesh *mesh = link->mesh;
    struct channel_terms terms = {
        .initiator = initiator,
        .on_link = link->session != NULL,
        .peer = link->remote ? link->remote->name : NULL,
        .context = context,
        .context_size = size,
    };

    channel->handshake = mesh->operations->handshake_start(mesh->world, channel, &terms);
    if (!channel->handshake)
        link_fail(link, "out of memory");
}

void channel_receive(struct channel *channel, const uint8_t *message, size_t size)
{
    struct mesh *mesh = channel->link->mesh;

    if (channel->handshake)
        mesh->operations->handshake_receive(mesh->world, channel->handshake, message, size);
    else
        link_fail(channel->link, "it sent a handshake message out of turn");
}

void channel_cancel(struct channel *channel)
{
    struct mesh *mesh = channel->link->mesh;

    if (channel->handshake)
        mesh->operations->handshake_cancel(mesh->world, channel->handshake);
    channel->handshake = NULL;
}

void channel_send(struct channel *channel, const uint8_t *message, size_t size)
{
    channel->send(channel->link, message, size);
}

void channel_established(struct channel *channel, const struct ake_result *secret,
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

void channel_failed(struct channel *channel, const char *reason)
{
    channel->handshake = NULL;
    link_fail(channel->link, "%s", reason);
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
        (struct channel){.link = link, .send = send_renewal, .established = on_renewed};
}

void renewal_start(struct link *link)
{
    struct session *session = link->session;

    session->used = session->outdated = false;
    channel_start(&session->renewal, link->dialled, session->in.secret.session, SESSION_BYTES);
}

void renewal_on_message(struct link *link, const uint8_t *message, size_t size)
{
    struct session *session = link->session;

    if (!link->dialled && !session->renewal.handshake && !session->has_next)
        renewal_start(link);
    channel_receive(&session->renewal, message, size);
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
    link->mesh->figures.renewals++;
    link_reschedule(link);
}
