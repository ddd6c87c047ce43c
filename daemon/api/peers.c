/* `peer add`, `list` and `remove`. */
#include "daemon/trust/internal.h"

#include <stdlib.h>

/* A card whose pairings are being computed. It is not trusted until they are done. */
struct addition {
    struct change change;
    struct known_peer *peer;   /* NULL once it is listed. */
    struct known_peer *listed; /* The same card in the host's lists, once it is there. */
    bool second_card;
};

struct removal {
    struct change change;
    char name[sizeof(struct quotation)]; /* Unchecked. */
    uint8_t fingerprint[FINGERPRINT_BYTES];
    size_t fingerprint_size; /* 0 for all of the name's cards. */
};

static void describe(Isokex__Peer *message, struct suite_name *suite, const struct known_peer *peer)
{
    struct card *card = peer->peer.card;

    *suite = suite_name(card->suite);
    isokex__peer__init(message);
    message->name = card->name;
    message->suite = suite->text;
    message->fingerprint = (ProtobufCBinaryData){FINGERPRINT_BYTES, card->fingerprint};
    if (peer->peer.address)
        message->address = peer->peer.address;
    message->from_roster = peer->roster_line != 0;
    message->insecure = suite_is_insecure(card->suite);
    message->ready = peer_is_ready(peer->host, peer);
}

static bool refuse_roster_peer(const struct host *host, const struct peer *peer, int code,
                               struct error *error)
{
    return FAIL(error, code,
                "\"%s\" comes from the roster; change it at %s:%u, and send the daemon SIGHUP",
                peer->card->name, host->config->roster, known(peer)->roster_line);
}

static bool moves(const struct peer *listed, const char *address)
{
    return address && (!listed->address || strcmp(listed->address, address) != 0);
}

static bool check_card(const struct host *host, const struct card *card, struct error *error)
{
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

static bool check_addition(const struct host *host, const struct addition *addition,
                           struct error *error)
{
    const struct peer *peer = &addition->peer->peer;
    const char *name = peer->card->name;
    const struct peer *same = peers_find_fingerprint(host, peer->card->fingerprint);
    const struct peer *namesake = peers_find(host, name);

    if (!check_card(host, peer->card, error))
        return false;
    if (namesake && known(namesake)->roster_line && (!same || moves(same, peer->address)))
        return refuse_roster_peer(host, namesake, ERROR_CODE(EXISTS), error);
    if (same)
        return true;
    if (peers_find_nth(host, name, CARDS_PER_NAME - 1))
        return FAIL(error, ERROR_CODE(EXISTS),
                    "\"%s\" already has two cards; first drop the older with: isokex peer remove "
                    "%s --fingerprint FINGERPRINT",
                    name, name);
    if (namesake && !addition->second_card)
        return FAIL(
            error, ERROR_CODE(EXISTS),
            "a peer named \"%s\" already has another card; keep both during a rotation with "
            "--second-card, or first run: isokex peer remove %s",
            name, name);
    return namesake || host->name_count < host->config->max_peers ||
           FAIL(error, ERROR_CODE(LIMIT),
                "this host has %zu peers; remove some, or raise max-peers", host->name_count);
}

/* Writes the name's file with `gone` left out and `fresh` put in its place, or else at the end. */
static bool store(struct change *change, const char *name, const struct peer *gone,
                  const struct peer *fresh, change_step *next)
{
    struct peer cards[CARDS_PER_NAME + 1];
    size_t count = 0;

    for (size_t i = CARDS_PER_NAME; i-- > 0;) {
        const struct peer *peer = peers_find_nth(change->host, name, i);

        if (peer && peer == gone)
            peer = fresh;
        if (peer)
            cards[count++] = *peer;
    }
    if (fresh && !gone)
        cards[count++] = *fresh;
    return peer_file_write(change, name, cards, count, next);
}

static bool answer_addition(struct change *change)
{
    Isokex__Peer message;
    struct suite_name suite;

    describe(&message, &suite, ((struct addition *)change)->listed);
    if (change->request)
        REQUEST_REPLY(change->request, PEER, peer, &message);
    return true;
}

static bool announce_addition(struct addition *addition)
{
    audit_change(&addition->change.uid, "peer-add", addition->listed->peer.card);
    host_changed(addition->change.host);
    return pair_cache_save_then(&addition->change, answer_addition);
}

static bool move_peer(struct change *change)
{
    struct addition *addition = (struct addition *)change;

    if (!folder_written(change))
        return false;
    free(addition->listed->peer.address);
    addition->listed->peer.address = addition->peer->peer.address;
    addition->peer->peer.address = NULL;
    return announce_addition(addition);
}

/* The card is listed already. It takes the copy's address, and any pairing that it lacks. */
static bool update(struct addition *addition)
{
    struct known_peer *listed = addition->listed, *copy = addition->peer;

    for (size_t i = 0; i < IDENTITIES_PER_SUITE; i++) {
        const struct pair_slot *slot = &copy->slots[i];

        if (!slot->identity || peer_pairing(&listed->peer, slot->identity))
            continue;
        if (!pairings_keep(listed, slot->identity, slot->pairing))
            return error_no_memory(&addition->change.error);
        pairings_changed(listed);
    }
    if (!moves(&listed->peer, copy->peer.address))
        return announce_addition(addition);
    return store(&addition->change, copy->peer.card->name, &listed->peer, &copy->peer, move_peer);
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
    struct peer *peer = &addition->peer->peer;
    const struct peer *older = peers_find(change->host, peer->card->name);
    struct error ignored;

    if (!check_addition(change->host, addition, &change->error))
        return false;
    addition->listed = known(peers_find_fingerprint(change->host, peer->card->fingerprint));
    if (addition->listed)
        return update(addition);
    /* A rotation changes the key, and not the place. */
    if (older && older->address && !peer->address && card_address_admit(older->address, &ignored) &&
        !(peer->address = strdup(older->address)))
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

static bool begin_addition(struct addition *addition, const Isokex__AddPeer *wish)
{
    struct host *host = addition->change.host;
    struct error *error = &addition->change.error;
    struct known_peer *peer =
        peer_parse(host, wish->card, strlen(wish->card), wish->address, error);
    /* If another change is under way, the cards may be different by the time of this one's turn. */
    bool is_next = !host->changes.current;

    addition->peer = peer;
    addition->second_card = wish->second_card;
    if (!peer || !card_address_admit(peer->peer.address, error) ||
        !(is_next ? check_addition(host, addition, error)
                  : check_card(host, peer->peer.card, error)))
        return false;
    const struct peer *listed = peers_find_fingerprint(host, peer->peer.card->fingerprint);
    if (is_next && listed && peer_is_ready(host, known(listed))) {
        on_settled(addition, NULL);
    } else {
        peer->settled = on_settled;
        peer->owner = addition;
        pairings_start(peer);
    }
    return true;
}

static bool add(struct host *host, struct request *request, const Isokex__AddPeer *wish,
                struct error *error)
{
    if (!policy_admit_owner(host, request_caller(request), "peer-add", error))
        return false;
    struct addition *addition = change_new(host, sizeof *addition, request, clear_addition);
    if (!addition)
        return error_no_memory(error);
    if (!begin_addition(addition, wish))
        change_fail(&addition->change);
    return true;
}

void handle_peer_add(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    struct error error;

    if (!add(daemon->host, request, message->peer_add, &error))
        request_refuse(request, &error);
}

/* The card that the fingerprint picks. Without one, any of the name's. */
static const struct peer *pick(const struct host *host, const struct removal *wish,
                               struct error *error)
{
    const struct peer *peer = peers_find(host, wish->name);

    if (!peer) {
        error_set(error, ERROR_CODE(NOT_FOUND), "no peer named %s; see: isokex peer list",
                  QUOTE(wish->name));
        return NULL;
    }
    if (!wish->fingerprint_size)
        return peer;
    if (wish->fingerprint_size != FINGERPRINT_BYTES) {
        error_set(error, ERROR_CODE(INVALID), "a fingerprint has %d bytes, and this one has %zu",
                  FINGERPRINT_BYTES, wish->fingerprint_size);
        return NULL;
    }
    peer = peers_find_fingerprint(host, wish->fingerprint);
    if (peer && strcmp(peer->card->name, wish->name) == 0)
        return peer;
    error_set(error, ERROR_CODE(NOT_FOUND),
              "\"%s\" has no card with that fingerprint; see: isokex peer list", wish->name);
    return NULL;
}

static bool answer_removal(struct change *change)
{
    if (change->request)
        request_done(change->request);
    return true;
}

static bool unlist_cards(struct change *change)
{
    const struct removal *removal = (struct removal *)change;
    struct host *host = change->host;
    const struct peer *peer = pick(host, removal, &change->error);

    if (!folder_written(change))
        return false;
    do {
        audit_change(&change->uid, "peer-remove", peer->card);
        peers_unlist(host, known(peer));
        peer_free(known(peer));
    } while (!removal->fingerprint_size && (peer = peers_find(host, removal->name)));

    if (!peers_find(host, removal->name))
        host_announce_revoked(host, removal->name);
    host_changed(host);
    return pair_cache_save_then(change, answer_removal);
}

static bool store_removal(struct change *change)
{
    const struct removal *removal = (struct removal *)change;
    const struct peer *peer = pick(change->host, removal, &change->error);

    if (!peer)
        return false;
    if (known(peer)->roster_line)
        return refuse_roster_peer(change->host, peer, ERROR_CODE(DENIED), &change->error);
    return removal->fingerprint_size
               ? store(change, removal->name, peer, NULL, unlist_cards)
               : peer_file_write(change, removal->name, NULL, 0, unlist_cards);
}

static bool drop(struct host *host, struct request *request, const Isokex__RemovePeer *wish,
                 struct error *error)
{
    if (!policy_admit_owner(host, request_caller(request), "peer-remove", error))
        return false;
    struct removal *removal = change_new(host, sizeof *removal, request, NULL);
    if (!removal)
        return error_no_memory(error);
    snprintf(removal->name, sizeof removal->name, "%s", wish->name);
    removal->fingerprint_size = wish->fingerprint.len;
    if (wish->fingerprint.len == FINGERPRINT_BYTES)
        memcpy(removal->fingerprint, wish->fingerprint.data, FINGERPRINT_BYTES);
    change_queue(&removal->change, store_removal);
    return true;
}

void handle_peer_remove(struct daemon *daemon, struct request *request,
                        const Isokex__Request *message)
{
    struct error error;

    if (!drop(daemon->host, request, message->peer_remove, &error))
        request_refuse(request, &error);
}

/* A page holds whole names in order, and its cursor is the last one, so a peer that comes or goes
 * between two pages makes no other repeat or go missing. */
#define PAGE_NAMES 256
#define PAGE_BYTES 60000

struct page {
    Isokex__Peer *pointers[PAGE_NAMES * CARDS_PER_NAME];
    Isokex__Peer messages[PAGE_NAMES * CARDS_PER_NAME];
    struct suite_name suites[PAGE_NAMES * CARDS_PER_NAME];
    const char *names[];
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static size_t sort_names_after(const char **names, const struct host *host, const char *cursor)
{
    size_t count = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        if (strcmp(peer->card->name, cursor) > 0 && peers_find(host, peer->card->name) == peer)
            names[count++] = peer->card->name;
    qsort(names, count, sizeof *names, compare_names);
    return count;
}

static void fill_page(Isokex__PeerList *list, struct page *page, const struct host *host,
                      const char *cursor)
{
    size_t count = sort_names_after(page->names, host, cursor), taken = 0, bytes = 0;

    list->peers = page->pointers;
    for (; taken < count && taken < PAGE_NAMES && bytes < PAGE_BYTES; taken++) {
        for (size_t i = CARDS_PER_NAME; i-- > 0;) {
            const struct peer *peer = peers_find_nth(host, page->names[taken], i);
            Isokex__Peer *message = &page->messages[list->n_peers];

            if (!peer)
                continue;
            describe(message, &page->suites[list->n_peers], known(peer));
            bytes += isokex__peer__get_packed_size(message) + 3;
            page->pointers[list->n_peers++] = message;
        }
    }
    if (taken < count) {
        const char *last = page->names[taken - 1];

        list->cursor = (ProtobufCBinaryData){strlen(last), (uint8_t *)last};
    }
}

static bool reply_with_page(struct host *host, struct request *request, ProtobufCBinaryData cursor,
                            struct error *error)
{
    Isokex__Response response = ISOKEX__RESPONSE__INIT;
    Isokex__PeerList list = ISOKEX__PEER_LIST__INIT;
    char after[NAME_MAX_LENGTH + 1] = "";

    if (!policy_admit_owner(host, request_caller(request), "peer-list", error))
        return false;
    if (cursor.len && !name_is_valid((const char *)cursor.data, cursor.len))
        return FAIL(error, ERROR_CODE(INVALID), "the cursor is not that of an earlier page");
    if (cursor.len)
        memcpy(after, cursor.data, cursor.len);

    struct page *page = malloc(sizeof *page + host->name_count * sizeof *page->names);
    if (!page)
        return error_no_memory(error);
    fill_page(&list, page, host, after);
    response.body_case = ISOKEX__RESPONSE__BODY_PEERS;
    response.peers = &list;
    request_reply(request, &response);
    free(page);
    return true;
}

void handle_peer_list(struct daemon *daemon, struct request *request,
                      const Isokex__Request *message)
{
    struct error error;

    if (!reply_with_page(daemon->host, request, message->peer_list->cursor, &error))
        request_refuse(request, &error);
}
