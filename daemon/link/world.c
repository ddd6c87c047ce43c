#include "daemon/link/world.h"

#include <sodium.h>
#include <stdlib.h>

#include "crypto/ake/gate.h"
#include "crypto/ake/handshake.h"
#include "daemon/api/grant.h"
#include "daemon/exchange/exchange.h"
#include "daemon/link/core/link_handshake.h"
#include "daemon/pool/pool.h"
#include "daemon/util/clock.h"

static uint64_t now(void *world)
{
    (void)world;
    return clock_now_ms();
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
    struct link_handshake *channel;
    struct exchange *exchange;
};

static struct link_handshake *resume(struct errand *errand)
{
    links_wake(errand->links);
    return errand->channel;
}

static void on_send(void *owner, const uint8_t *message, size_t size)
{
    link_handshake_send(resume(owner), message, size);
}

static void on_established(void *owner, const struct exchange_result *result)
{
    link_handshake_established(resume(owner), result->ake, result->last_message,
                               result->last_message_size);
    free(owner);
}

static void on_failed(void *owner, Isokex__Error__Code code, const char *reason)
{
    link_handshake_failed(resume(owner), code == ISOKEX__ERROR__CODE__BUSY, reason);
    free(owner);
}

/* Behind an open gate anyone can claim a peer's name, and could so use up its share. */
static bool gate_proves(const struct host *host, const char *name)
{
    const struct peer *peer;

    for (size_t i = 0; (peer = peers_find_nth(host, name, i)); i++)
        if (gate_is_open(FLOW_FSXY, peer->card->suite))
            return false;
    return true;
}

/* Any peer may link, within its share. Policy applies to each service that it then names. */
static bool on_admitted(void *owner, const char *peer, bool insecure, struct error *error)
{
    struct errand *errand = owner;

    (void)insecure;
    return strangers_admit(resume(errand),
                           gate_proves(host_of(errand->links), peer) ? peer : NULL) ||
           FAIL(error, ISOKEX__ERROR__CODE__BUSY, "\"%s\" opens links faster than its share allows",
                peer);
}

static void *start_handshake(void *world, struct link_handshake *channel,
                             const struct link_handshake_terms *terms)
{
    static const struct exchange_events events = {on_send, on_established, on_failed, on_admitted};
    struct links *links = world;
    struct errand *errand = malloc(sizeof *errand);
    uint64_t opening_timeout = earlier(host_config(host_of(world))->link_timeout_ms, UINT32_MAX);
    struct exchange_options options = {
        .initiator = terms->initiator,
        .flow = FLOW_FSXY,
        .peer_name = terms->peer,
        .purpose = PURPOSE_LINK,
        .service = terms->label,
        .context = terms->context,
        .context_size = terms->context_size,
        .timeout_ms = terms->on_link ? 0 : (uint32_t)later(opening_timeout, LINK_MIN_PERIOD_MS),
        .user = terms->uid ? *terms->uid : POOL_USER_NETWORK,
        .on_link = terms->on_link,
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

static void pass_message(void *world, void *handshake, const uint8_t *message, size_t size)
{
    (void)world;
    exchange_receive(((struct errand *)handshake)->exchange, message, size);
}

static void cancel_handshake(void *world, void *handshake)
{
    (void)world;
    exchange_cancel(((struct errand *)handshake)->exchange);
    free(handshake);
}

static uint64_t handshake_cost_us(void *world, const char *name)
{
    const struct peer *peer;
    uint64_t both_ends = 0;

    for (size_t i = 0; (peer = peers_find_nth(host_of(world), name, i)); i++)
        both_ends = later(both_ends, handshake_cost_microseconds(FLOW_FSXY, peer->card->suite));
    return both_ends / 2;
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

    return action ? handover_allowed(host_of(world), access, secret, error ? error : &unused)
                  : policy_allows(host_of(world), &access, error);
}

static bool is_listed(void *world, const char *service)
{
    return config_service(host_config(host_of(world)), service) != NULL;
}

static enum card_status cards(void *world, const struct ake_result *secret)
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

const struct mesh_callbacks daemon_world = {
    .now = now,
    .stopwatch_us = stopwatch_us,
    .random = random_bytes,
    .has_address = has_address,
    .dial = dial,
    .write = write_frame,
    .close = close_socket,
    .handshake_start = start_handshake,
    .handshake_receive = pass_message,
    .handshake_cancel = cancel_handshake,
    .handshake_cost_us = handshake_cost_us,
    .grants = grants,
    .is_listed = is_listed,
    .cards = cards,
};
