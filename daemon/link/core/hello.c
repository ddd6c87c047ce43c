/* The Hellos that make a link ready: its terms, and the choice between two links with one peer. */
#include "daemon/link/core/internal.h"
#include "daemon/util/log.h"

#define CONTEST_MEMORY_MS 600000
#define CLONE_WARNING_EVERY_MS 60000

static void send_hello(struct link *link)
{
    struct mesh *mesh = link->mesh;
    Isokex__Link__Hello hello = ISOKEX__LINK__HELLO__INIT;

    hello.version = LINK_VERSION;
    hello.renew_ms = mesh->limits.renew;
    hello.timeout_ms = mesh->limits.timeout;
    hello.instance = mesh->instance;
    if (link->session->leads)
        hello.serial = ++mesh->serial;
    SEND(link, HELLO, hello, &hello);
}

/* The dialler waits for the listener's header, so nothing follows M3 while that is checked. */
void link_greet(struct link *link)
{
    stream_start_out(link, &link->session->in.secret);
    if (!link->session->leads)
        send_hello(link);
}

/* The leader chooses between two links. It keeps the first if that has been heard from since the
 * second was opened, as when both ends dial at once; else the first may be what is left of a peer
 * that has restarted. The follower obeys, in whatever order two such choices arrive. */
static bool rival_wins(const struct link *link, const Isokex__Link__Hello *hello)
{
    const struct session *rival = link->remote->link->session;

    if (link->session->leads)
        return rival->heard_at >= link->opened_at;
    return hello->instance == rival->instance && hello->serial < rival->serial;
}

/* Two links from one process, as when both ends dial at once, are no contest. One contest may be a
 * peer that lost power. Only hosts that share an identity go on competing. */
static void notice_clones(const struct link *link, const Isokex__Link__Hello *hello)
{
    struct remote *remote = link->remote;
    const struct link *rival = remote->link;
    uint64_t now = mesh_now(link->mesh);

    /* A follower that speaks version 1 names no instance. */
    if (hello->instance ? hello->instance == rival->session->instance
                        : link->dialled || rival->dialled)
        return;
    if (remote->contested_at && now < remote->contested_at + CONTEST_MEMORY_MS &&
        (!remote->warned_at || now >= remote->warned_at + CLONE_WARNING_EVERY_MS)) {
        log_warning("two hosts seem to share the identity of %s: the links from %s and %s displace "
                    "each other; give each host its own name and identity",
                    QUOTE(remote->name), rival->address, link->address);
        remote->warned_at = now;
    }
    remote->contested_at = now;
}

static void agree_on_terms(struct link *link, const Isokex__Link__Hello *hello)
{
    const struct mesh_limits *limits = &link->mesh->limits;
    struct session *session = link->session;

    session->version = (uint32_t)earlier(hello->version, LINK_VERSION);
    session->instance = hello->instance;
    session->serial = hello->serial;
    session->timeout = earlier(hello->timeout_ms, limits->timeout);
    session->own_renew = limits->renew;
    session->renew = earlier(later(hello->renew_ms, share_shortest_renewal(link)), limits->renew);
    session->peer_renews_early = hello->renew_ms < session->renew;
}

void link_on_hello(struct link *link, const Isokex__Link__Hello *hello)
{
    struct mesh *mesh = link->mesh;
    struct session *session = link->session;
    struct remote *remote = link->remote;
    struct link *rival = remote->link;

    if (rival)
        notice_clones(link, hello);
    if (rival && rival_wins(link, hello)) {
        link_close(link);
        return;
    }
    if (rival)
        link_close(rival);
    else
        log_info("linked with %s", QUOTE(remote->name));

    agree_on_terms(link, hello);
    link->state = LINK_READY;
    list_remove(&link->in_owner);
    remote->link = link;
    mesh->figures.links++;
    mesh->figures.links_made++;
    if (session->leads)
        send_hello(link);
    link_reschedule(link);
    watches_link_up(remote);
    remote_changed(remote);
}
