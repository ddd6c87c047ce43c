/* What time does to a link: keepalives, renewals that fall due, and timeouts. */
#include "daemon/link/core/internal.h"

static uint64_t hard_limit(const struct session *session)
{
    return session->keyed_at + session->renew + 2 * session->timeout;
}

static uint64_t renewal_due(const struct link *link)
{
    const struct session *session = link->session;

    if (!link->dialled || session->renewal.handshake || session->has_next)
        return NEVER;
    return session->outdated ? 0 : session->keyed_at + session->renew;
}

static uint64_t response_due(const struct link_handshake *channel)
{
    return channel->first ? channel->turn_at : NEVER;
}

/* Traffic only ever postpones these times, so it need not move the timer. */
void link_reschedule(struct link *link)
{
    const struct session *session = link->session;

    if (link->state != LINK_READY)
        return;

    uint64_t end = earlier(session->heard_at + session->timeout, hard_limit(session));
    uint64_t work = earlier(session->spoke_at + session->timeout / 3, renewal_due(link));
    uint64_t turn = earlier(response_due(&session->renewal), response_due(&session->peer_fresh));
    timer_move(link->mesh, &link->timer, earlier(end, earlier(work, turn)));
}

/* Returns whether the link, which is ready, may still be used. */
static bool close_if_overdue(struct link *link, uint64_t now)
{
    const struct session *session = link->session;

    if (now >= session->heard_at + session->timeout)
        link_fail(link, "it has been silent for %llu ms", (unsigned long long)session->timeout);
    else if (now >= hard_limit(session))
        link_fail(link, "its secret was not renewed in time");
    return link->state == LINK_READY;
}

static void respond_if_due(struct link_handshake *channel, uint64_t now)
{
    if (now >= response_due(channel)) {
        channel_respond(channel);
        channel_forget(channel);
    }
}

static void maintain(struct link *link, uint64_t now)
{
    struct session *session = link->session;

    if (!close_if_overdue(link, now))
        return;
    if (now >= renewal_due(link)) {
        if (session->used || session->outdated || !list_empty(&link->remote->watches))
            renewal_start(link);
        else
            link_close(link);
    }
    respond_if_due(&session->renewal, now);
    respond_if_due(&session->peer_fresh, now);
    if (now >= session->spoke_at + session->timeout / 3)
        SEND(link, KEEPALIVE, keepalive, true);
    link_reschedule(link);
}

void link_on_timer(struct mesh *mesh, struct timer *timer)
{
    struct link *link = container_of(timer, struct link, timer);

    switch (link->state) {
    case LINK_READY:
        maintain(link, mesh_now(mesh));
        break;
    case LINK_PUT_OFF:
        timer_move(mesh, timer, link->opened_at + mesh->limits.timeout);
        lobby_knock_again(link);
        break;
    case LINK_KNOCKING:
        link_fail_busy(link, "other connections kept this one waiting for all of link-timeout");
        break;
    case LINK_CONNECTING:
        link_fail(link, "its address does not answer; check it, and the firewalls on the way");
        break;
    case LINK_CHALLENGE:
        link_fail(link, "its address sends no challenge; check that isokexd listens there");
        break;
    default:
        link_fail(link, "the handshake did not end within link-timeout");
    }
}

void link_check_deadlines(struct link *link)
{
    uint64_t now = mesh_now(link->mesh);

    if (link->state == LINK_READY)
        (void)close_if_overdue(link, now);
    else if (link->state != LINK_CLOSED && now >= link->timer.deadline.time)
        link_on_timer(link->mesh, &link->timer);
}
