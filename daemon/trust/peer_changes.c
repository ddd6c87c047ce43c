#include "daemon/trust/peer_changes.h"

#include <stdlib.h>

#include "common/escape.h"
#include "daemon/config/insecure.h"
#include "daemon/trust/audit.h"
#include "daemon/trust/blocks.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/folder.h"
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peer_files.h"

/* A card that is being added. It is not trusted until its pairings are computed. */
struct addition {
    struct change change;
    struct peer *peer;   /* NULL once it is listed. */
    struct peer *listed; /* The same card in the host's lists, once it is there. */
    bool second_card;
};

struct removal {
    struct change change;
    char name[sizeof(struct quotation)]; /* Unchecked. */
    uint8_t fingerprint[FINGERPRINT_BYTES];
    size_t fingerprint_size; /* 0 for all of the name's cards. */
};

static bool refuse_roster_peer(const struct host *host, const struct peer *peer, int code,
                               struct error *error)
{
    return FAIL(error, code,
                "\"%s\" comes from the roster; change it at %s:%u, and send the daemon SIGHUP",
                peer->card->name, host->config->roster, peer->roster.line);
}

static bool moves(const struct peer *listed, const char *address)
{
    return address && (!listed->address || strcmp(listed->address, address) != 0);
}

static bool check_card(const struct host *host, const struct card *card, struct error *error)
{
    if (!blocks_check(host, card->name, error))
        return false;
    if (identities_share_a_key(host, card))
        return FAIL(error, ERROR_CODE(INVALID),
                    "the card for \"%s\" holds this host's own key; add the card that `isokex id` "
                    "prints on the other host",
                    card->name);
    if (!suite_admit(card->suite, host->config->allow_insecure, CURE_DAEMON_FLAG, error))
        return false;
    return identities_in_suite(host, card->suite, 0) ||
           FAIL(error, ERROR_CODE(NOT_FOUND),
                "the card for \"%s\" is in the suite %s, where this host has no identity; first "
                "run: isokex identity create --suite %s",
                card->name, suite_name(card->suite).text, suite_name(card->suite).text);
}

/* Nothing ties two cards to one host but the name that each claims, so the owner must vouch for a
 * further one, in whatever suite. */
static bool check_further_card(const struct host *host, const struct addition *addition,
                               struct error *error)
{
    const char *name = addition->peer->card->name;
    struct suite suite = addition->peer->card->suite;
    size_t in_suite = peers_count_in_suite(host, name, suite);

    if (in_suite == CARDS_PER_SUITE)
        return FAIL(error, ERROR_CODE(EXISTS),
                    "\"%s\" already has two cards in the suite %s; first drop the older with: "
                    "isokex peer remove %s --fingerprint FINGERPRINT",
                    name, suite_name(suite).text, name);
    if (peers_find_nth(host, name, CARDS_PER_NAME - 1))
        return FAIL(error, ERROR_CODE(EXISTS),
                    "\"%s\" already has %d cards, which is the limit; first drop one with: isokex "
                    "peer remove %s --fingerprint FINGERPRINT",
                    name, CARDS_PER_NAME, name);
    return addition->second_card ||
           FAIL(error, ERROR_CODE(EXISTS),
                "a peer named \"%s\" already has another card; keep both during a %s with "
                "--second-card, or first run: isokex peer remove %s",
                name, in_suite ? "rotation" : "change of suite", name);
}

static bool check_addition(const struct host *host, const struct addition *addition,
                           struct error *error)
{
    const struct peer *peer = addition->peer;
    const struct peer *same = peers_find_fingerprint(host, peer->card->fingerprint);
    const struct peer *namesake = peers_find(host, peer->card->name);

    if (!check_card(host, peer->card, error))
        return false;
    if (namesake && namesake->roster.line && (!same || moves(same, peer->address)))
        return refuse_roster_peer(host, namesake, ERROR_CODE(EXISTS), error);
    if (namesake)
        return same || check_further_card(host, addition, error);
    return peers_count(host) < host->config->max_peers ||
           FAIL(error, ERROR_CODE(LIMIT),
                "this host has %zu peers; remove some, or raise max-peers", peers_count(host));
}

/* Writes the name's file with `gone` left out and `fresh` put in its place, or else at the end. */
static bool store(struct change *change, const char *name, const struct peer *gone,
                  const struct peer *fresh, change_step *next)
{
    const struct peer *cards[CARDS_PER_NAME + 1];
    size_t count = 0;

    for (size_t i = CARDS_PER_NAME; i-- > 0;) {
        const struct peer *peer = peers_find_nth(change->host, name, i);

        if (peer && peer == gone)
            peer = fresh;
        if (peer)
            cards[count++] = peer;
    }
    if (fresh && !gone)
        cards[count++] = fresh;
    return peer_file_write(change, name, cards, count, next);
}

static bool answer_addition(struct change *change)
{
    return change_reply(change,
                        (struct change_result){.peer = ((struct addition *)change)->listed});
}

static bool announce_addition(struct addition *addition)
{
    audit_change(&addition->change.client.uid, "peer-add", addition->listed->card);
    observers_tell_change(addition->change.host);
    return pair_cache_save_then(&addition->change, answer_addition);
}

static bool move_peer(struct change *change)
{
    struct addition *addition = (struct addition *)change;

    if (!folder_written(change))
        return false;
    free(addition->listed->address);
    addition->listed->address = addition->peer->address;
    addition->peer->address = NULL;
    return announce_addition(addition);
}

/* The same card is listed already. That one takes the new copy's address, and any pairing that it
 * lacks. */
static bool update(struct addition *addition)
{
    struct peer *listed = addition->listed, *copy = addition->peer;

    if (!pairings_merge(listed, copy))
        return error_no_memory(&addition->change.error);
    if (!moves(listed, copy->address))
        return announce_addition(addition);
    return store(&addition->change, copy->card->name, listed, copy, move_peer);
}

static bool list_peer(struct change *change)
{
    struct addition *addition = (struct addition *)change;

    if (!folder_written(change))
        return false;
    addition->listed = addition->peer;
    addition->peer = NULL;
    pairings_adopt(addition->listed);
    return announce_addition(addition);
}

static bool store_addition(struct change *change)
{
    struct addition *addition = (struct addition *)change;
    struct peer *peer = addition->peer;
    const char *address = peers_address(change->host, peer->card->name);
    struct error ignored;

    if (!check_addition(change->host, addition, &change->error))
        return false;
    addition->listed = peers_find_fingerprint(change->host, peer->card->fingerprint);
    if (addition->listed)
        return update(addition);
    /* A further card without an address takes the name's, since a new key moves no host. */
    if (address && !peer->address && card_address_admit(address, &ignored) &&
        !(peer->address = strdup(address)))
        return error_no_memory(&change->error);
    return store(change, peer->card->name, NULL, peer, list_peer);
}

static void on_settled(void *owner, const struct error *failure)
{
    struct change *change = owner;

    if (failure) {
        change->error = *failure;
        change_fail(change);
    } else {
        change_queue(change, store_addition);
    }
}

static void clear_addition(struct change *change)
{
    peer_free(((struct addition *)change)->peer);
}

static bool begin_addition(struct addition *addition, const char *card, const char *address)
{
    struct host *host = addition->change.host;
    struct error *error = &addition->change.error;
    struct peer *peer = peer_parse(host, card, strlen(card), address, error);
    /* If another change is under way, the cards may differ by the time that this one runs. */
    bool is_next = !changes_are_busy(host);

    addition->peer = peer;

    if (!peer || !card_address_admit(peer->address, error) ||
        !(is_next ? check_addition(host, addition, error) : check_card(host, peer->card, error)))
        return false;
    const struct peer *listed = peers_find_fingerprint(host, peer->card->fingerprint);
    if (is_next && listed && peer_is_ready(listed))
        on_settled(addition, NULL);
    else
        pairings_prepare(peer, on_settled, addition);
    return true;
}

bool peer_add(struct host *host, const struct change_client *client, const char *card,
              const char *address, bool second_card, struct error *error)
{
    struct addition *addition = change_new(host, sizeof *addition, client, clear_addition);

    if (!addition)
        return error_no_memory(error);
    addition->second_card = second_card;
    if (!begin_addition(addition, card, address))
        change_fail(&addition->change);
    return true;
}

/* The card that the fingerprint picks. Without one, any of the name's. */
static struct peer *find_removed(const struct host *host, const struct removal *removal,
                                 struct error *error)
{
    struct peer *peer = peers_find(host, removal->name);

    if (!peer && endorsed_find_nth(host, removal->name, 0))
        return FAIL_WITH(NULL, error, ERROR_CODE(DENIED),
                         "an authority vouches for \"%s\", so it would come back; revoke its "
                         "certificate, or run: isokex peer block %s",
                         removal->name, removal->name);
    if (!peer)
        return FAIL_WITH(NULL, error, ERROR_CODE(NOT_FOUND),
                         "no peer named %s; see: isokex peer list", QUOTE(removal->name));
    if (!removal->fingerprint_size)
        return peer;
    if (removal->fingerprint_size != FINGERPRINT_BYTES)
        return FAIL_WITH(NULL, error, ERROR_CODE(INVALID),
                         "a fingerprint has %d bytes, and this one has %zu", FINGERPRINT_BYTES,
                         removal->fingerprint_size);
    peer = peers_find_fingerprint(host, removal->fingerprint);
    if (peer && strcmp(peer->card->name, removal->name) == 0)
        return peer;
    return FAIL_WITH(NULL, error, ERROR_CODE(NOT_FOUND),
                     "\"%s\" has no card with that fingerprint; see: isokex peer list",
                     removal->name);
}

static bool answer_removal(struct change *change)
{
    return change_reply(change, (struct change_result){0});
}

static bool unlist_cards(struct change *change)
{
    const struct removal *removal = (struct removal *)change;
    struct host *host = change->host;
    struct peer *peer = find_removed(host, removal, &change->error);

    if (!folder_written(change))
        return false;
    do {
        audit_change(&change->client.uid, "peer-remove", peer->card);
        peers_unlist(host, peer);
        peer_free(peer);
    } while (!removal->fingerprint_size && (peer = peers_find(host, removal->name)));

    if (!peers_find(host, removal->name))
        observers_tell_revoked(host, removal->name);
    observers_tell_change(host);
    return pair_cache_save_then(change, answer_removal);
}

static bool store_removal(struct change *change)
{
    const struct removal *removal = (struct removal *)change;
    const struct peer *peer = find_removed(change->host, removal, &change->error);

    if (!peer)
        return false;
    if (peer->roster.line)
        return refuse_roster_peer(change->host, peer, ERROR_CODE(DENIED), &change->error);
    return removal->fingerprint_size
               ? store(change, removal->name, peer, NULL, unlist_cards)
               : peer_file_write(change, removal->name, NULL, 0, unlist_cards);
}

bool peer_remove(struct host *host, const struct change_client *client, const char *name,
                 struct span fingerprint, struct error *error)
{
    struct removal *removal = change_new(host, sizeof *removal, client, NULL);

    if (!removal)
        return error_no_memory(error);
    snprintf(removal->name, sizeof removal->name, "%s", name);
    removal->fingerprint_size = fingerprint.size;
    if (fingerprint.size == FINGERPRINT_BYTES)
        memcpy(removal->fingerprint, fingerprint.bytes, FINGERPRINT_BYTES);
    change_queue(&removal->change, store_removal);
    return true;
}
