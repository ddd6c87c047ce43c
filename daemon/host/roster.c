/* The roster: cards, one a line. It is read and checked whole before anything changes. */
#include "daemon/host/internal.h"

#include <sodium.h>
#include <stdlib.h>

#define ROSTER_MAX_BYTES ((size_t)1 << 30)

struct entry {
    struct known_peer *peer; /* The listed one if the card is known; else new, and the entry's. */
    char *address;
    unsigned line;
    struct line_digest digest;
};

struct roster {
    struct host *host;
    struct text *text;
    struct entry *entries; /* By name and then by line, once all are read. */
    size_t count, capacity;
};

static const char *name_of(const struct entry *entry)
{
    return entry->peer->peer.card->name;
}

static const uint8_t *fingerprint_of(const struct entry *entry)
{
    return entry->peer->peer.card->fingerprint;
}

static void clear_entry(struct entry *entry)
{
    if (entry->peer && list_empty(&entry->peer->link))
        peer_free(entry->peer);
    free(entry->address);
    *entry = (struct entry){0};
}

/* An empty entry at the end, which counts once it is filled in. NULL if memory is short. */
static struct entry *next_entry(struct roster *roster)
{
    if (roster->count == roster->capacity) {
        size_t capacity = 2 * roster->capacity + 16;
        struct entry *entries = reallocarray(roster->entries, capacity, sizeof *entries);

        if (!entries)
            return NULL;
        roster->entries = entries;
        roster->capacity = capacity;
    }
    roster->entries[roster->count] = (struct entry){.line = roster->text->line};
    return &roster->entries[roster->count];
}

/* The listed card that came from the very same text. Decoding it again would be most of a reload.
 */
static struct known_peer *find_unchanged(const struct host *host, const char *line,
                                         const struct line_digest *digest)
{
    char name[NAME_MAX_LENGTH + 1];
    const struct peer *peer;

    line += strcspn(line, " \t");
    line += strspn(line, " \t");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(line, " \t"), line);
    for (size_t i = 0; (peer = peers_find_nth(host, name, i)); i++)
        if (memcmp(known(peer)->digest.hash, digest->hash, sizeof digest->hash) == 0)
            break;
    return known(peer);
}

/* Leaves the entry without a peer for a card of this host. */
static bool parse_line(const struct roster *roster, struct entry *entry, const char *line,
                       struct error *error)
{
    struct host *host = roster->host;
    struct known_peer *peer = peer_parse(host, line, strlen(line), "", error);
    bool ok = true;

    if (!peer)
        return false;
    const struct card *card = peer->peer.card;
    const struct peer *listed = peers_find_fingerprint(host, card->fingerprint);
    /* By name, since the roster still holds our old card for a while after it was retired. */
    if (strcmp(card->name, host->name) == 0) {
        if (host->identity_count && !identities_find(host, card->fingerprint))
            log_warning("%s:%u: ignoring a card with this host's name but none of its current keys",
                        roster->text->path, entry->line);
    } else if (!listed && identities_share_a_key(host, card)) {
        ok = FAIL(error, 0, "the card for \"%s\" holds a key of this host; remove the line",
                  card->name);
    } else {
        entry->peer = listed ? known(listed) : peer;
        entry->address = peer->peer.address;
        entry->digest.has_address = entry->address != NULL;
        peer->peer.address = NULL;
    }
    if (entry->peer != peer)
        peer_free(peer);
    return ok;
}

static bool read_line(struct roster *roster, const char *line, struct error *error)
{
    struct entry *entry = next_entry(roster);

    if (!entry)
        return error_no_memory(error);
    crypto_generichash(entry->digest.hash, sizeof entry->digest.hash, (const uint8_t *)line,
                       strlen(line), NULL, 0);
    entry->peer = find_unchanged(roster->host, line, &entry->digest);
    if (entry->peer) {
        entry->digest = entry->peer->digest;
        if (entry->digest.has_address && !(entry->address = strdup(entry->peer->peer.address)))
            return error_no_memory(error);
    } else if (!parse_line(roster, entry, line, error)) {
        return false;
    }
    roster->count += entry->peer != NULL;
    return true;
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    int order = strcmp(name_of(left), name_of(right));

    return order ? order : (left->line > right->line) - (left->line < right->line);
}

/* Holds an entry against the kept ones of its name, and clears it if it only repeats one. */
static bool check_against(const struct entry *kept, size_t count, struct entry *entry,
                          struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (memcmp(fingerprint_of(&kept[i]), fingerprint_of(entry), FINGERPRINT_BYTES) != 0)
            continue;
        if (entry->address && (!kept[i].address || strcmp(entry->address, kept[i].address) != 0))
            return FAIL(error, 0,
                        "the card for \"%s\" already stands on line %u with another address; keep "
                        "one of the two",
                        name_of(entry), kept[i].line);
        clear_entry(entry);
        return true;
    }
    if (count == CARDS_PER_NAME)
        return FAIL(error, 0, "\"%s\" already has two cards, on lines %u and %u; remove the oldest",
                    name_of(entry), kept[0].line, kept[1].line);
    /* A rotation changes the key, and not the place. */
    if (count && !entry->address && kept[0].address && !(entry->address = strdup(kept[0].address)))
        return error_no_memory(error);
    return true;
}

static bool sort_and_check(struct roster *roster, size_t *names, struct error *error)
{
    struct entry *entries = roster->entries;
    size_t kept = 0, first = 0;

    if (roster->count)
        qsort(entries, roster->count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < roster->count; i++) {
        if (!kept || strcmp(name_of(&entries[first]), name_of(&entries[i])) != 0) {
            first = kept;
            ++*names;
        }
        if (!check_against(&entries[first], kept - first, &entries[i], error))
            return text_blame(roster->text, entries[i].line, error);

        struct entry moved = entries[i];
        entries[i] = (struct entry){0};
        if (moved.peer)
            entries[kept++] = moved;
    }
    roster->count = kept;
    return true;
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, name_of(entry));
}

/* The entry for this card, else another one of its name, else NULL. */
static const struct entry *find_entry(const struct roster *roster, const struct known_peer *peer)
{
    const struct entry *entries = roster->entries;
    const struct entry *found =
        roster->count
            ? bsearch(peer->peer.card->name, entries, roster->count, sizeof *entries, compare_name)
            : NULL;

    if (found && found > entries && found[-1].peer == peer)
        return found - 1;
    if (found && found + 1 < entries + roster->count && found[1].peer == peer)
        return found + 1;
    return found;
}

/* The roster may take over a name from `peer add`, but never drops a card that was added so. */
static bool check_added_peers(const struct roster *roster, size_t *names, struct error *error)
{
    const struct host *host = roster->host;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));) {
        const char *name = peer->card->name;

        if (known(peer)->roster_line)
            continue;
        const struct entry *entry = find_entry(roster, known(peer));
        *names += !entry && peers_find(host, name) == peer;
        if (entry && entry->peer != known(peer)) {
            error_set(error, 0,
                      "\"%s\" has another card, from `peer add`; drop that one with: isokex peer "
                      "remove %s (or, with the daemon stopped, delete %s/%s" PEER_FILE_ENDING ")",
                      name, name, host->state.path, name);
            return text_blame(roster->text, entry->line, error);
        }
    }
    return true;
}

/* From now on, deleting its line revokes the peer. */
static void take_over(const struct roster *roster, const struct entry *entry)
{
    const char *address = entry->peer->peer.address;
    struct error error;

    log_info("%s:%u: the roster takes over \"%s\" from `peer add`", roster->text->path, entry->line,
             name_of(entry));
    if (address && !entry->address)
        log_warning("%s:%u: \"%s\" loses its address; add %s to the line to keep it",
                    roster->text->path, entry->line, name_of(entry), address);
    if (roster->host->state.writable &&
        !peer_file_write(roster->host, name_of(entry), NULL, 0, &error))
        log_warning("%s", error.text);
}

/* Unlists the cards that have left. Of each name that has none left, one goes to `revoked`. */
static void drop_absent(const struct roster *roster, struct list *revoked)
{
    struct host *host = roster->host;

    list_for_each(link, &host->peers) {
        struct known_peer *peer = container_of(link, struct known_peer, link);
        const struct entry *entry = find_entry(roster, peer);

        if (!peer->roster_line || (entry && entry->peer == peer))
            continue;
        audit_change(NULL, "roster-remove", peer->peer.card);
        peers_unlist(host, peer);
        if (peers_find(host, peer->peer.card->name))
            peer_free(peer);
        else
            list_append(revoked, &peer->link);
    }
}

static void apply(struct roster *roster)
{
    struct host *host = roster->host;
    struct list revoked;

    list_init(&revoked);
    drop_absent(roster, &revoked);
    if (!roster->count && !list_empty(&revoked))
        log_warning("the roster now lists no peer at all, so all of its peers are revoked");
    for (size_t i = 0; i < roster->count; i++) {
        struct entry *entry = &roster->entries[i];
        struct known_peer *peer = entry->peer;

        if (!list_empty(&peer->link)) {
            if (!peer->roster_line)
                take_over(roster, entry);
            peers_unlist(host, peer);
        } else if (host->reloads) {
            audit_change(NULL, "roster-add", peer->peer.card);
        }
        free(peer->peer.address);
        peer->peer.address = entry->address;
        peer->roster_line = entry->line;
        peer->digest = entry->digest;
        peers_list(host, peer);
    }
    roster->count = 0;
    list_for_each(link, &revoked) {
        struct known_peer *peer = container_of(link, struct known_peer, link);

        host_announce_revoked(host, peer->peer.card->name);
        peer_free(peer);
    }
}

static bool read_and_check(struct roster *roster, uint32_t max_peers, struct error *error)
{
    struct text *text = roster->text;
    size_t names = 0;

    for (const char *line; (line = text_next_line(text));)
        if (!read_line(roster, line, error))
            return text_blame(text, text->line, error);
    if (!sort_and_check(roster, &names, error) || !check_added_peers(roster, &names, error))
        return false;
    return !roster->count || names <= max_peers ||
           FAIL(error, 0, "%s: that makes %zu peers, and max-peers is %u; raise it, or list fewer",
                text->path, names, max_peers);
}

bool roster_parse(struct host *host, struct text *text, uint32_t max_peers, struct error *error)
{
    struct roster roster = {.host = host, .text = text};
    bool ok = read_and_check(&roster, max_peers, error);

    if (ok)
        apply(&roster);
    for (size_t i = 0; i < roster.count; i++)
        clear_entry(&roster.entries[i]);
    free(roster.entries);
    return ok;
}

bool roster_load(struct host *host, const struct config *config, struct error *error)
{
    struct text text = {0};

    if (config->roster && !text_open(&text, config->roster, ROSTER_MAX_BYTES, error)) {
        error_prefix(error, "the roster: ");
        return false;
    }
    bool ok = roster_parse(host, &text, config->max_peers, error);
    text_close(&text);
    return ok;
}
