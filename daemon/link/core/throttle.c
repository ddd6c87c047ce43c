/* How often a peer may make us run a handshake that needs no grant: an opening, a renewal sooner
 * than we would renew, or one for a fresh key that we refuse.
 *
 * The pool makes peers take turns, but would still give one of them every idle core. What is over
 * the share here waits and is not refused: a peer takes a late answer, but a refusal ends its link.
 */
#include "daemon/link/core/internal.h"

#define CORE_SHARE 10    /* A peer may use one part in so many of a core. */
#define SPARE_TURNS 3    /* For a burst, as when it restarts or changes its card. */
#define SPARE_MS 1000    /* On top of those, so that a cheap suite hardly ever waits. */
#define REFUSAL_WEIGHT 4 /* A handshake for a refused key is of no use to anyone. */
#define RENEWAL_FLOOR_MS 5000

/* The time between two handshakes. However slow the suite, one in each link-timeout is allowed. */
static uint64_t interval(const struct remote *remote, unsigned weight)
{
    const struct mesh *mesh = remote->mesh;
    uint64_t cost_us = mesh->operations->handshake_cost_us(mesh->world, remote->name);

    return earlier((cost_us * CORE_SHARE * weight + 999) / 1000, mesh->limits.timeout);
}

static uint64_t next_turn(const struct remote *remote)
{
    return later(mesh_now(remote->mesh),
                 pace_due(&remote->share, SPARE_TURNS * interval(remote, 1) + SPARE_MS));
}

static uint64_t book(struct remote *remote, uint64_t time, unsigned weight)
{
    pace_charge(&remote->share, time, interval(remote, weight));
    return time;
}

/* Only an opening that starts is charged. A dialler that gives up waiting and dials again would
 * otherwise put off its own turn forever. */
uint64_t share_try_opening(struct remote *remote)
{
    uint64_t turn = next_turn(remote);

    if (turn > mesh_now(remote->mesh))
        return turn;
    book(remote, turn, 1);
    return 0;
}

uint64_t share_book_refusal(struct remote *remote)
{
    return book(remote, next_turn(remote), REFUSAL_WEIGHT);
}

/* The peer closes the link when a renewal is two timeouts late, so we use up at most one. Only a
 * peer whose timeout is too short for its share loses the link. */
uint64_t share_shortest_renewal(const struct link *link)
{
    return later(earlier(RENEWAL_FLOOR_MS, link->session->timeout), interval(link->remote, 1));
}

uint64_t share_book_renewal(struct link *link)
{
    struct session *session = link->session;
    uint64_t shortest = share_shortest_renewal(link), turn = next_turn(link->remote);
    uint64_t wanted_here = session->keyed_at + session->own_renew;

    /* A peer that always asks early would spend its spare turns at once, and to no purpose. */
    if (session->peer_renews_early && !session->outdated)
        turn = later(turn, session->keyed_at + session->renew);
    turn = later(turn, pace_due(&session->renewals, SPARE_TURNS * shortest));
    if (turn >= wanted_here)
        return wanted_here;
    pace_charge(&session->renewals, turn, shortest);
    return book(link->remote, turn, 1);
}
