#include "daemon/link/world.h"

#include <sodium.h>
#include <stdlib.h>

#include "daemon/exchange.h"
#include "daemon/pool.h"

static uint64_t now(void *world)
{
    return uv_now(((struct links *)world)->daemon->loop);
}

static uint64_t stopwatch_us(void *world)
{
    (void)world;
    return uv_hrtime() / 1000;
}

static void random_bytes(void *world, void *bytes, size_t size)
{
    (void)world;
    randombytes_buf(bytes, size);
}

static struct host *host_of(void *world)
{
    return ((struct links *)world)->daemon->host;
}

/* ---- Sockets ---- */

const char *peer_address(const struct host *host, const char *name)
{
    const struct peer *peer;

    for (size_t i = 0; (peer = peers_find_nth(host, name, i)); i++)
        if (peer->address)
            return peer->address;
    return NULL;
}

static bool has_address(void *world, const char *peer)
{
    return peer_address(host_of(world), peer) != NULL;
}

static void *dial(void *world, struct link *link, const char *peer, struct error *error)
{
    return tcp_dial(&((struct links *)world)->tcp, link, peer_address(host_of(world), peer), error);
}

static size_t write_frame(void *world, void *socket, const uint8_t *frame, size_t size)
{
    (void)world;
    return tcp_write(socket, frame, size);
}

static void close_socket(void *world, void *socket)
{
    (void)world;
    tcp_close(socket);
}

/* ---- Handshakes ---- */

struct errand {
    struct links *links;
    struct channel *channel;
    struct exchange *exchange;
};

static struct channel *resume(struct errand *errand)
{
    links_wake(errand->links);
    return errand->channel;
}

static void on_send(void *owner, const uint8_t *message, size_t size)
{
    channel_send(resume(owner), message, size);
}

static void on_established(void *owner, const struct exchange_result *result)
{
    channel_established(resume(owner), result->ake, result->last_message,
                        result->last_message_size);
    free(owner);
}

static void on_failed(void *owner, Isokex__Error__Code code, const char *reason)
{
    (void)code;
    channel_failed(resume(owner), reason);
    free(owner);
}

/* Any peer may link. Policy applies to each service that it then names. */
static bool on_admitted(void *owner, const char *peer, bool insecure, struct error *error)
{
    (void)peer, (void)insecure, (void)error;
    channel_admitted(resume(owner));
    return true;
}

static void *handshake_start(void *world, struct channel *channel,
                             const struct channel_terms *terms)
{
    static const struct exchange_events events = {on_send, on_established, on_failed, on_admitted};
    struct links *links = world;
    struct errand *errand = malloc(sizeof *errand);
    struct exchange_options options = {
        .initiator = terms->initiator,
        .flow = FLOW_FSXY,
        .peer_name = terms->peer,
        .purpose = PURPOSE_LINK,
        .service = "",
        .context = terms->context,
        .context_size = terms->context_size,
        .user = POOL_USER_NETWORK,
        .renewal = terms->on_link,
        .events = &events,
        .owner = errand,
    };

    if (!errand)
        return NULL;
    *errand = (struct errand){links, channel, exchange_start(links->daemon, &options)};
    if (errand->exchange)
        return errand;
    free(errand);
    return NULL;
}

static void handshake_receive(void *world, void *handshake, const uint8_t *message, size_t size)
{
    (void)world;
    exchange_receive(((struct errand *)handshake)->exchange, message, size);
}

static void handshake_cancel(void *world, void *handshake)
{
    (void)world;
    exchange_cancel(((struct errand *)handshake)->exchange);
    free(handshake);
}

/* ---- Trust ---- */

static bool grants(void *world, const struct ake_result *secret, const char *service,
                   const char *action, struct error *error)
{
    struct access access = {
        .action = action,
        .service = service,
        .peer = secret->peer_name,
        .insecure = secret->insecure,
    };
    struct error unused;

    return action ? policy_grant(host_of(world), &access, error ? error : &unused)
                  : policy_allows(host_of(world), &access, error);
}

static enum card_standing cards(void *world, const struct ake_result *secret)
{
    const struct host *host = host_of(world);
    const struct peer *proven = peers_find_fingerprint(host, secret->peer_fingerprint);

    if (!proven)
        return CARDS_REMOVED;

    /* Until the pair secret is there, a handshake with the newer keys would only fail. */
    const struct peer *newest = peers_find(host, secret->peer_name);
    const struct identity *own = identities_in_suite(host, newest->card->suite, 0);
    if (!own || !peer_pairing(newest, own))
        return CARDS_CURRENT;
    return newest == proven && own == identities_find(host, secret->own_fingerprint)
               ? CARDS_CURRENT
               : CARDS_OUTDATED;
}

const struct mesh_world daemon_world = {
    .now = now,
    .stopwatch_us = stopwatch_us,
    .random = random_bytes,
    .has_address = has_address,
    .dial = dial,
    .write = write_frame,
    .close = close_socket,
    .handshake_start = handshake_start,
    .handshake_receive = handshake_receive,
    .handshake_cancel = handshake_cancel,
    .grants = grants,
    .cards = cards,
};
