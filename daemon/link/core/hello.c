#include "daemon/link/core/hello.h"

#include <string.h>

#include "daemon/link/core/link_timer.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "daemon/link/core/throttle.h"
#include "daemon/util/log.h"

#define LINK_VERSION 2
#define CONTEST_MEMORY_MS 600000
#define CLONE_WARNING_EVERY_MS 60000

static void send_hello(struct link *link)
{
    struct mesh *mesh = link->mesh;

    SEND(link, BODY(HELLO),
         FIELD(Hello, hello, .version = LINK_VERSION, .renew_ms = mesh->limits.renew,
               .timeout_ms = mesh->limits.timeout, .instance = mesh->instance,
               .serial = link->session->terms.leads ? ++mesh->hello_serial : 0));
}

/* The end whose name sorts first leads. Names stay the same when an identity is replaced, so
 * fingerprints only break a tie. */
static bool we_lead(const struct mesh *mesh, const struct ake_result *secret)
{
    int order = strcmp(mesh->own_name, secret->peer_name);

    if (order == 0)
        order = memcmp(secret->own_fingerprint, secret->peer_fingerprint, FINGERPRINT_BYTES);
    return order < 0;
}

void hello_greet(struct link *link)
{
    struct link_session *session = link->session;

    session->terms.leads = we_lead(link->mesh, &session->in.secret);
    session->terms.greeted = true;
    stream_start_out(link, &session->in.secret);

    /* Neither end makes a key before the Hellos. So whoever cuts a connection to make us fall back
     * gains no key in the older suite. A released peer knows no upgrade, and hangs up. */
    session->terms.held =
        link->fallback &&
        link->mesh->callbacks->cards(link->mesh->data, &session->in.secret) == CARDS_OUTDATED;
    if (session->terms.held) {
        endorsements_share(link);
        renewal_upgrade(link);
    } else if (!session->terms.leads) {
        send_hello(link);
    }
}

void hello_resume(struct link *link)
{
    struct link_terms *terms = &link->session->terms;

    if (!terms->held)
        return;
    terms->held = false;
    if (!terms->leads)
        send_hello(link);
    if (terms->held_hello.version)
        hello_receive(link, &terms->held_hello);
}

/* Whether to keep the peer's ready link, the rival, and close this new one.
 *
 * The leader decides. It keeps the rival if it has heard on it since the new link was opened, as
 * when both ends dial at once. A silent rival may be left over from before the peer restarted. The
 * follower keeps the link that the leader accepted last, in whatever order their Hellos arrive. */
static bool rival_wins(const struct link *link, const Isokex__Link__Hello *hello)
{
    const struct link_session *rival = link->remote->link->session;

    if (link->session->terms.leads)
        return rival->in.active_at >= link->opened_at;
    return hello->instance == rival->terms.instance && hello->serial < rival->terms.serial;
}

/* Warns if links from different processes keep competing for one peer's name. Once is no evidence,
 * since the peer may have lost power and restarted. Only hosts that share an identity go on. */
static void notice_clones(const struct link *link, const Isokex__Link__Hello *hello)
{
    struct clone_history *history = &link->remote->clones;
    const struct link *rival = link->remote->link;
    uint64_t now = mesh_now(link->mesh);

    /* Both links reach one process when both ends dial at once. A follower that speaks version 1
     * sends no instance, so then assume one process if we dialled either link. */
    if (hello->instance ? hello->instance == rival->session->terms.instance
                        : link->dialled || rival->dialled)
        return;
    if (history->contested_at && now < history->contested_at + CONTEST_MEMORY_MS &&
        (!history->warned_at || now >= history->warned_at + CLONE_WARNING_EVERY_MS)) {
        log_warning("two hosts seem to share the identity of %s: the links from %s and %s displace "
                    "each other; give each host its own name and identity",
                    QUOTE(link->remote->name), rival->address, link->address);
        history->warned_at = now;
    }
    history->contested_at = now;
}

static void agree_on_terms(struct link *link, const Isokex__Link__Hello *hello)
{
    const struct mesh_limits *limits = &link->mesh->limits;
    struct link_terms *terms = &link->session->terms;

    terms->version = (uint32_t)earlier(hello->version, LINK_VERSION);
    terms->instance = hello->instance;
    terms->serial = hello->serial;
    terms->timeout = earlier(hello->timeout_ms, limits->timeout);
    terms->own_renew = limits->renew;
    terms->renew = earlier(later(hello->renew_ms, throttle_shortest_renewal(link)), limits->renew);
    terms->peer_renews_early = hello->renew_ms < terms->renew;
}

void hello_receive(struct link *link, const Isokex__Link__Hello *hello)
{
    struct remote_peer *remote = link->remote;

    if (link->session->terms.held) {
        link->session->terms.held_hello = *hello; /* Only its numbers are read later. */
        return;
    }
    if (remote->link) {
        notice_clones(link, hello);
        link_close(rival_wins(link, hello) ? link : remote->link);
    } else {
        log_info("linked with %s", QUOTE(remote->name));
    }
    if (link->state == LINK_CLOSED)
        return;

    agree_on_terms(link, hello);
    link_make_ready(link);
    if (link->session->terms.leads)
        send_hello(link);
    endorsements_share(link);
    link_timer_update(link);
    watchers_link_up(remote);
    remote_peer_changed(remote);
}
