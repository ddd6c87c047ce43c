#include "daemon/trust/internal.h"

#include "common/address.h"

#include <stdlib.h>

static uint64_t hash_name(const struct host *host, const char *name)
{
    return table_hash(&host->by_name, name, strlen(name));
}

static uint64_t hash_fingerprint(const struct host *host, const uint8_t *fingerprint)
{
    return table_hash(&host->by_fingerprint, fingerprint, FINGERPRINT_BYTES);
}

/* The name's newest card of those before this serial. */
static struct known_peer *find_before(const struct host *host, const char *name, uint64_t serial)
{
    struct known_peer *best = NULL;

    table_for_each_match(node, &host->by_name, hash_name(host, name)) {
        struct known_peer *peer = container_of(node, struct known_peer, by_name);

        if (strcmp(peer->peer.card->name, name) == 0 && peer->serial < serial &&
            (!best || peer->serial > best->serial))
            best = peer;
    }
    return best;
}

const struct peer *peers_find_nth(const struct host *host, const char *name, size_t index)
{
    const struct known_peer *peer = find_before(host, name, UINT64_MAX);

    while (peer && index--)
        peer = find_before(host, name, peer->serial);
    return peer ? &peer->peer : NULL;
}

const struct peer *peers_find(const struct host *host, const char *name)
{
    return peers_find_nth(host, name, 0);
}

const struct peer *peers_find_fingerprint(const struct host *host, const uint8_t *fingerprint)
{
    table_for_each_match(node, &host->by_fingerprint, hash_fingerprint(host, fingerprint)) {
        const struct peer *peer = &container_of(node, struct known_peer, by_fingerprint)->peer;

        if (memcmp(peer->card->fingerprint, fingerprint, FINGERPRINT_BYTES) == 0)
            return peer;
    }
    return NULL;
}

const struct peer *peers_next(const struct host *host, const struct peer *previous)
{
    const struct list *link = previous ? known(previous)->link.next : host->peers.next;

    return link == &host->peers ? NULL : &container_of(link, struct known_peer, link)->peer;
}

size_t peers_count(const struct host *host)
{
    return host->name_count;
}

bool card_address_admit(const char *text, struct error *error)
{
    struct address address;
    struct fault fault;

    if (!text || !*text)
        return true;
    if (!card_check_address(text, strlen(text), &fault))
        return error_from_fault(error, &fault);
    const char *flaw = address_parse(&address, text);
    return !flaw || FAIL(error, ERROR_CODE(INVALID), "%s is not an address: %s", QUOTE(text), flaw);
}

struct known_peer *peer_parse(struct host *host, const char *text, size_t size, const char *address,
                              struct error *error)
{
    struct known_peer *peer = calloc(1, sizeof *peer);
    char own_address[CARD_MAX_ADDRESS_LENGTH + 1];
    struct fault fault;

    if (!peer) {
        error_no_memory(error);
        return NULL;
    }
    peer->host = host;
    list_init(&peer->link);
    list_init(&peer->work_link);
    peer->peer.card = card_parse(own_address, text, size, &fault);

    bool ok =
        peer->peer.card && (!*address || card_check_address(address, strlen(address), &fault));
    if (ok && (*address || *own_address)) {
        peer->peer.address = strdup(*address ? address : own_address);
        ok = peer->peer.address || fault_no_memory(&fault);
    }
    if (ok) {
        /* Hashed now, so that listing a whole roster costs the loop less. */
        peer->by_name.hash = hash_name(host, peer->peer.card->name);
        peer->by_fingerprint.hash = hash_fingerprint(host, peer->peer.card->fingerprint);
        return peer;
    }
    error_from_fault(error, &fault);
    peer_free(peer);
    return NULL;
}

void peer_free(struct known_peer *peer)
{
    if (!peer)
        return;
    pairings_forget_peer(peer);
    if (peer->peer.card)
        card_free(peer->peer.card);
    free(peer->peer.address);
    free(peer);
}

void peers_make_newest(struct host *host, struct known_peer *peer)
{
    peer->serial = ++host->last_serial;
}

static bool has_namesake(const struct host *host, const struct known_peer *peer)
{
    table_for_each_match(node, &host->by_name, peer->by_name.hash)
        if (strcmp(container_of(node, struct known_peer, by_name)->peer.card->name,
                   peer->peer.card->name) == 0)
            return true;
    return false;
}

void peers_list(struct host *host, struct known_peer *peer)
{
    host->name_count += !has_namesake(host, peer);
    peers_make_newest(host, peer);
    list_append(&host->peers, &peer->link);
    table_insert(&host->by_name, &peer->by_name, peer->by_name.hash);
    table_insert(&host->by_fingerprint, &peer->by_fingerprint, peer->by_fingerprint.hash);
    host->generation++;
}

void peers_unlist(struct host *host, struct known_peer *peer)
{
    list_remove(&peer->link);
    table_remove(&host->by_name, &peer->by_name);
    table_remove(&host->by_fingerprint, &peer->by_fingerprint);
    host->name_count -= !has_namesake(host, peer);
    host->generation++;
}

bool peers_choose(struct host *host, const char *name, const struct peer **peer,
                  const struct identity **identity, struct error *error)
{
    *peer = peers_find(host, name);
    if (!*peer)
        return FAIL(error, ERROR_CODE(NOT_FOUND),
                    "no peer named %s; add its card with: isokex peer add CARD", QUOTE(name));
    struct known_peer *entry = known(*peer);
    struct suite suite = (*peer)->card->suite;
    if (entry->invalid)
        return FAIL(
            error, ERROR_CODE(INVALID),
            "the card of \"%s\" holds an invalid key, as the daemon's log explains; replace "
            "it with what `isokex id` prints on that host",
            name);
    *identity = identities_in_suite(host, suite, 0);
    if (!*identity)
        return FAIL(error, ERROR_CODE(NOT_FOUND),
                    "the card of \"%s\" is in the suite %s, where this host has no identity; make "
                    "one with: isokex identity create --suite %s",
                    name, suite_name(suite).text, suite_name(suite).text);
    if (peer_pairing(*peer, *identity))
        return true;
    pairings_hurry(entry);
    return FAIL(error, ERROR_CODE(BUSY),
                "the secret shared with \"%s\" is still being computed; try again in a moment",
                name);
}
