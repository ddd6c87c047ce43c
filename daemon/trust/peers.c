#include "daemon/trust/peers.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "common/address.h"
#include "common/escape.h"
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"

struct peers {
    struct list all;
    struct table by_name, by_fingerprint;
    size_t name_count;
    uint64_t last_serial;
};

struct peers *peers_new(void)
{
    return calloc(1, sizeof(struct peers));
}

void peers_free(struct peers *peers)
{
    if (!peers)
        return;
    list_for_each_entry(struct peer, peer, &peers->all, link)
        peer_free(peer);
    table_free(&peers->by_name);
    table_free(&peers->by_fingerprint);
    free(peers);
}

/* Names that differ only in case have the same hash. */
static uint64_t hash_name(const char *name)
{
    char lower[NAME_MAX_LENGTH];
    size_t size = 0;

    for (; name[size] && size < sizeof lower; size++)
        lower[size] = (char)tolower((unsigned char)name[size]);
    return table_hash(lower, size);
}

/* The name's newest card of those before this serial. */
static struct peer *find_before(const struct host *host, const char *name, uint64_t serial)
{
    struct peer *best = NULL;

    table_for_each_match(node, &host->peers->by_name, hash_name(name)) {
        struct peer *peer = container_of(node, struct peer, by_name);

        if (strcmp(peer->card->name, name) == 0 && peer->serial < serial &&
            (!best || peer->serial > best->serial))
            best = peer;
    }
    return best;
}

struct peer *peers_find_nth(const struct host *host, const char *name, size_t index)
{
    struct peer *peer = find_before(host, name, UINT64_MAX);

    while (peer && index--)
        peer = find_before(host, name, peer->serial);
    return peer;
}

struct peer *peers_find(const struct host *host, const char *name)
{
    return peers_find_nth(host, name, 0);
}

struct peer *peers_require(const struct host *host, const char *name, struct error *error)
{
    struct peer *peer = peers_find(host, name);

    if (!peer)
        error_set(error, ERROR_CODE(NOT_FOUND),
                  "no peer named %s; add its card with: isokex peer add CARD", QUOTE(name));
    return peer;
}

const char *peers_address(const struct host *host, const char *name)
{
    const struct peer *peer;

    for (size_t i = 0; (peer = peers_find_nth(host, name, i)); i++)
        if (peer->address)
            return peer->address;
    return NULL;
}

size_t peers_count_in_suite(const struct host *host, const char *name, struct suite suite)
{
    const struct peer *peer;
    size_t count = 0;

    for (size_t i = 0; (peer = peers_find_nth(host, name, i)); i++)
        count += peer->card->suite.id == suite.id;
    return count;
}

bool peers_have_name_in_any_case(const struct host *host, const char *name)
{
    table_for_each_match(node, &host->peers->by_name, hash_name(name))
        if (strcasecmp(container_of(node, struct peer, by_name)->card->name, name) == 0)
            return true;
    return false;
}

static struct peer *find_fingerprint(const struct host *host, const uint8_t *fingerprint,
                                     size_t size)
{
    table_for_each_match(node, &host->peers->by_fingerprint,
                         table_hash(fingerprint, FINGERPRINT_PREFIX_BYTES)) {
        struct peer *peer = container_of(node, struct peer, by_fingerprint);

        if (memcmp(peer->card->fingerprint, fingerprint, size) == 0)
            return peer;
    }
    return NULL;
}

struct peer *peers_find_fingerprint(const struct host *host, const uint8_t *fingerprint)
{
    return find_fingerprint(host, fingerprint, FINGERPRINT_BYTES);
}

struct peer *peers_find_prefix(const struct host *host, const uint8_t *prefix)
{
    return find_fingerprint(host, prefix, FINGERPRINT_PREFIX_BYTES);
}

struct peer *peers_next(const struct host *host, const struct peer *previous)
{
    const struct list *all = &host->peers->all;

    return list_entry_after(all, previous ? &previous->link : all, offsetof(struct peer, link));
}

size_t peers_count(const struct host *host)
{
    return host->peers->name_count;
}

size_t peers_count_cards(const struct host *host)
{
    return host->peers->by_fingerprint.count;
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

struct peer *peer_parse(struct host *host, const char *text, size_t size, const char *address,
                        struct error *error)
{
    struct peer *peer = calloc(1, sizeof *peer);
    char own_address[CARD_MAX_ADDRESS_LENGTH + 1];
    struct fault fault;

    if (!peer) {
        error_no_memory(error);
        return NULL;
    }
    peer->pairings.host = host;
    peer->card = card_parse(own_address, text, size, &fault);

    bool ok = peer->card && (!*address || card_check_address(address, strlen(address), &fault));
    if (ok && (*address || *own_address)) {
        peer->address = strdup(*address ? address : own_address);
        ok = peer->address || fault_no_memory(&fault);
    }
    if (ok) {
        /* Hashed now, so that listing a whole roster costs the loop less. */
        peer->by_name.hash = hash_name(peer->card->name);
        peer->by_fingerprint.hash = table_hash(peer->card->fingerprint, FINGERPRINT_PREFIX_BYTES);
        return peer;
    }
    error_from_fault(error, &fault);
    peer_free(peer);
    return NULL;
}

void peer_free(struct peer *peer)
{
    if (!peer)
        return;
    pairings_forget_peer(peer);
    if (peer->card)
        card_free(peer->card);
    free(peer->address);
    free(peer);
}

void peers_make_newest(struct host *host, struct peer *peer)
{
    peer->serial = ++host->peers->last_serial;
}

static bool has_namesake(const struct host *host, const struct peer *peer)
{
    table_for_each_match(node, &host->peers->by_name, peer->by_name.hash)
        if (strcmp(container_of(node, struct peer, by_name)->card->name, peer->card->name) == 0)
            return true;
    return false;
}

void peers_list(struct host *host, struct peer *peer)
{
    host->peers->name_count += !has_namesake(host, peer);
    peers_make_newest(host, peer);
    list_append(&host->peers->all, &peer->link);
    table_insert(&host->peers->by_name, &peer->by_name, peer->by_name.hash);
    table_insert(&host->peers->by_fingerprint, &peer->by_fingerprint, peer->by_fingerprint.hash);
    observers_note_change(host);
}

void peers_unlist(struct host *host, struct peer *peer)
{
    list_remove(&peer->link);
    table_remove(&host->peers->by_name, &peer->by_name);
    table_remove(&host->peers->by_fingerprint, &peer->by_fingerprint);
    host->peers->name_count -= !has_namesake(host, peer);
    observers_note_change(host);
}
