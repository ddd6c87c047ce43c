#include "daemon/trust/roster.h"

#include <sodium.h>
#include <stdlib.h>

#include "common/clock.h"
#include "daemon/trust/audit.h"
#include "daemon/trust/health.h"
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/peer_files.h"
#include "daemon/util/log.h"

#define ROSTER_MAX_BYTES ((size_t)1 << 30)
#define LOG_PATIENCE_MS 2000
#define BLANKS " \t"
#define SUITE_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789+-_"
#define UNKNOWN_SUITE_WARNINGS 10 /* In one reload. `health` counts all such lines. */

enum origin {
    ORIGIN_ROSTER,   /* The card is listed already, from an earlier roster. */
    ORIGIN_PEER_ADD, /* It is listed already, and the roster takes it over. */
    ORIGIN_NEW,      /* It belongs to its entry until roster_apply. */
};

struct roster_line {
    struct peer *peer;
    enum origin origin;
    unsigned line;
    char *address; /* After roster_apply, the one that the peer had before. */
    struct line_digest digest;
};

/* A name and its cards, oldest first. It has none if all of its lines were skipped. */
struct roster_member {
    struct list link;
    struct table_node by_name;
    char name[NAME_MAX_LENGTH + 1];
    size_t count;
    struct roster_line entries[CARDS_PER_NAME];
};

static struct roster_member *find_member(const struct roster *roster, const char *name)
{
    return TABLE_FIND(&roster->by_name, struct roster_member, by_name, name, name,
                      strlen(name) + 1);
}

/* Adds the name if it is new, and if max-peers leaves room. */
static struct roster_member *get_member(struct roster *roster, const char *name,
                                        struct error *error)
{
    struct roster_member *member = find_member(roster, name);

    if (member)
        return member;
    if (roster->by_name.count == roster->max_peers)
        return FAIL_WITH(NULL, error, 0,
                         "this line makes %zu peers, and max-peers is %u; raise it, or list fewer",
                         roster->by_name.count + 1, roster->max_peers);
    member = calloc(1, sizeof *member);
    if (!member) {
        error_no_memory(error);
        return NULL;
    }
    snprintf(member->name, sizeof member->name, "%s", name);
    list_append(&roster->members, &member->link);
    table_insert(&roster->by_name, &member->by_name, table_hash(name, strlen(name) + 1));
    return member;
}

static void clear_entry(struct roster_line *entry)
{
    if (entry->origin == ORIGIN_NEW)
        peer_free(entry->peer);
    free(entry->address);
}

static void free_members(struct roster *roster)
{
    list_for_each_entry(struct roster_member, member, &roster->members, link) {
        for (size_t i = 0; i < member->count; i++)
            clear_entry(&member->entries[i]);
        free(member);
    }
    table_free(&roster->by_name);
}

/* ---- Reading ---- */

/* The word with this index, without decoding the card. Empty past the last. */
static struct span peek_word(const char *line, size_t index)
{
    for (; index; index--) {
        line += strcspn(line, BLANKS);
        line += strspn(line, BLANKS);
    }
    return SPAN(line, strcspn(line, BLANKS));
}

/* False for a line that does not begin like a card. */
static bool peek_name(char name[NAME_MAX_LENGTH + 1], const char *line)
{
    struct span word = peek_word(line, 1);

    if (strncmp(line, "isokex1", peek_word(line, 0).size) != 0 ||
        !name_is_valid((const char *)word.bytes, word.size))
        return false;
    *span_append((uint8_t *)name, word) = '\0';
    return true;
}

/* A first pass, so that a roster with too many names is refused before any card is decoded. It
 * stops at a line that is no card, whose error is the better one to report. */
static bool count_names(struct roster *roster, struct text *text, struct error *error)
{
    char name[NAME_MAX_LENGTH + 1];

    for (const char *line; (line = text_next_line(text)) && peek_name(name, line);)
        if (strcmp(name, roster->host->name) != 0 && !get_member(roster, name, error))
            return text_blame(text, text->line, error);
    return true;
}

/* The listed card that came from the very same text, or NULL. Decoding every line again would take
 * most of a reload's time. */
static struct peer *find_unchanged(const struct host *host, const char *line,
                                   const struct line_digest *digest)
{
    char name[NAME_MAX_LENGTH + 1];
    struct peer *peer;

    if (!peek_name(name, line))
        return NULL;
    for (size_t i = 0; (peer = peers_find_nth(host, name, i)); i++)
        if (memcmp(peer->roster.digest.hash, digest->hash, sizeof digest->hash) == 0)
            break;
    return peer;
}

/* An address that cannot be dialled is dropped, and the card is kept. Earlier versions took such a
 * line, and refusing it now would stop a start, or hold up a revocation. */
static void take_address(struct roster *roster, struct roster_line *entry, struct peer *parsed)
{
    struct error error;

    if (card_address_admit(parsed->address, &error)) {
        entry->address = parsed->address;
        entry->digest.has_address = entry->address != NULL;
        parsed->address = NULL;
        return;
    }
    log_warning("%s:%u: %s; \"%s\" stays a peer, without that address", roster->path, entry->line,
                error.text, parsed->card->name);
    roster->ignored_lines++;
    entry->digest = (struct line_digest){0}; /* So the next reload decodes it, and warns. */
}

static void note_own_card(struct roster *roster, const struct card *card, unsigned line)
{
    const struct identity *own = identities_find(roster->host, card->fingerprint);

    for (size_t i = 0; i < identities_count(roster->host); i++)
        roster->lists_own[i] |= identities_at(roster->host, i) == own;
    if (!own && identities_count(roster->host)) {
        log_warning("%s:%u: ignoring a card with this host's name but none of its current keys",
                    roster->path, line);
        roster->ignored_lines++;
    }
}

/* For a line that did not parse. A card in a suite of a later version must not hold up the rest of
 * the roster, which may revoke a peer. A line that is cut short or garbled is still an error. */
static bool skip_unknown_suite(struct roster *roster, const char *line, unsigned number)
{
    struct span word = peek_word(line, 2);
    const char *text = (const char *)word.bytes;
    char name[NAME_MAX_LENGTH + 1];
    struct suite suite;
    struct fault fault;
    bool is_whole = word_is(peek_word(line, 0), "isokex1") && peek_name(name, line) &&
                    peek_word(line, 3).size >= ED25519_PUBLIC_BYTES; /* No card has fewer digits. */

    if (!is_whole || strspn(text, SUITE_CHARACTERS) != word.size || text[word.size - 1] == '+' ||
        suite_parse(&suite, text, word.size, &fault))
        return false;
    if (roster->unknown_suites++ < UNKNOWN_SUITE_WARNINGS)
        log_warning("%s:%u: skipping a card for \"%s\" in a suite that this version does not know; "
                    "upgrade isokex, or mend the line: %s",
                    roster->path, number, name, fault.text);
    roster->ignored_lines++;
    return true;
}

/* For this host's own card and for a skipped one, it succeeds and leaves entry->peer NULL. */
static bool parse_line(struct roster *roster, struct roster_line *entry, const char *line,
                       struct error *error)
{
    struct host *host = roster->host;
    struct peer *peer = peer_parse(host, line, strlen(line), "", error);
    bool ok = true;

    if (!peer)
        return skip_unknown_suite(roster, line, entry->line);
    const struct card *card = peer->card;
    struct peer *listed = peers_find_fingerprint(host, card->fingerprint);
    /* Our own line is known by its name, since the roster may still hold a card that we retired. */
    if (strcmp(card->name, host->name) == 0) {
        note_own_card(roster, card, entry->line);
    } else if (!listed && identities_share_a_key(host, card)) {
        ok = FAIL(error, 0, "the card for \"%s\" holds a key of this host; remove the line",
                  card->name);
    } else {
        entry->peer = listed ? listed : peer;
        if (!listed || !listed->roster.line)
            entry->origin = listed ? ORIGIN_PEER_ADD : ORIGIN_NEW;
        take_address(roster, entry, peer);
    }
    if (entry->peer != peer)
        peer_free(peer);
    return ok;
}

static const struct roster_line *find_entry(const struct roster_member *member,
                                            const struct card *card)
{
    for (size_t i = 0; member && i < member->count; i++)
        if (memcmp(member->entries[i].peer->card->fingerprint, card->fingerprint,
                   FINGERPRINT_BYTES) == 0)
            return &member->entries[i];
    return NULL;
}

static bool has_room(const struct roster_member *member, struct suite suite, struct error *error)
{
    unsigned lines[CARDS_PER_NAME];
    size_t count = 0;

    for (size_t i = 0; i < member->count; i++)
        if (member->entries[i].peer->card->suite.id == suite.id)
            lines[count++] = member->entries[i].line;
    if (count == CARDS_PER_SUITE)
        return FAIL(error, 0,
                    "\"%s\" already has two cards, on lines %u and %u, in this suite; remove the "
                    "oldest",
                    member->name, lines[0], lines[1]);
    return member->count < CARDS_PER_NAME ||
           FAIL(error, 0,
                "\"%s\" already has %d cards, which is the limit; remove the oldest, on line %u",
                member->name, CARDS_PER_NAME, member->entries[0].line);
}

/* Adds the entry to its name's cards, unless it only repeats an earlier line. */
static bool keep_entry(struct roster *roster, struct roster_line *entry, struct error *error)
{
    const struct card *card = entry->peer->card;
    struct roster_member *member = get_member(roster, card->name, error);

    if (!member)
        return false;
    const struct roster_line *twin = find_entry(member, card);
    if (twin)
        return !entry->address || (twin->address && strcmp(entry->address, twin->address) == 0) ||
               FAIL(error, 0,
                    "the card for \"%s\" already stands on line %u with another address; keep "
                    "one of the two",
                    card->name, twin->line);
    if (!has_room(member, card->suite, error))
        return false;
    /* A further card without an address takes the name's, since a new key moves no host. */
    const char *address = member->count ? member->entries[member->count - 1].address : NULL;
    if (!entry->address && address && !(entry->address = strdup(address)))
        return error_no_memory(error);
    roster->new_cards += entry->origin == ORIGIN_NEW;
    member->entries[member->count++] = *entry;
    *entry = (struct roster_line){0};
    return true;
}

static bool read_line(struct roster *roster, const char *line, unsigned number, struct error *error)
{
    struct roster_line entry = {.line = number};
    bool ok;

    crypto_generichash(entry.digest.hash, sizeof entry.digest.hash, (const uint8_t *)line,
                       strlen(line), NULL, 0);
    entry.peer = find_unchanged(roster->host, line, &entry.digest);
    if (entry.peer) {
        entry.digest = entry.peer->roster.digest;
        ok = !entry.digest.has_address || (entry.address = strdup(entry.peer->address)) ||
             error_no_memory(error);
    } else {
        ok = parse_line(roster, &entry, line, error);
    }
    ok = ok && (!entry.peer || keep_entry(roster, &entry, error));
    clear_entry(&entry);
    return ok;
}

static bool read_cards(struct roster *roster, struct text *text, struct error *error)
{
    text_rewind(text);
    for (const char *line; (line = text_next_line(text));) {
        if (roster->host->stopping)
            return FAIL(error, 0, "the daemon is stopping");
        if (!read_line(roster, line, text->line, error))
            return text_blame(text, text->line, error);
    }
    return text_check_end(text, error);
}

/* The roster may take over a name from `peer add`, but never drops a card that was added so. */
static bool check_listed_cards(const struct roster *roster, const struct text *text,
                               struct error *error)
{
    const struct host *host = roster->host;
    size_t names = roster->by_name.count;

    for (struct peer *peer = NULL; (peer = peers_next(host, peer));) {
        const char *name = peer->card->name;
        const struct roster_member *member = find_member(roster, name);
        bool is_absent = !find_entry(member, peer->card);

        peer->roster.leaves = peer->roster.line && is_absent;
        if (peer->roster.line)
            continue;
        names += !member && peers_find(host, name) == peer;
        if (member && member->count && is_absent) {
            error_set(error, 0,
                      "\"%s\" has another card, from `peer add`; drop that one with: isokex peer "
                      "remove %s (or, with the daemon stopped, delete %s/%s" PEER_FILE_ENDING ")",
                      name, name, host->state.path, name);
            return text_blame(text, member->entries[0].line, error);
        }
    }
    return !roster->by_name.count || names <= roster->max_peers ||
           FAIL(error, 0, "%s: that makes %zu peers, and max-peers is %u; raise it, or list fewer",
                roster->path, names, roster->max_peers);
}

bool roster_parse(struct roster *roster, struct host *host, struct text *text, uint32_t max_peers,
                  struct error *error)
{
    *roster = (struct roster){.host = host, .path = text->path, .max_peers = max_peers};
    if (count_names(roster, text, error) && read_cards(roster, text, error) &&
        check_listed_cards(roster, text, error))
        return true;
    free_members(roster);
    return false;
}

bool roster_read(struct roster *roster, struct host *host, const struct config *config,
                 struct error *error)
{
    struct text text = {0};

    if (config->roster && !text_open(&text, config->roster, ROSTER_MAX_BYTES, error)) {
        error_prefix(error, "the roster: ");
        return false;
    }
    bool ok = roster_parse(roster, host, &text, config->max_peers, error);
    text_close(&text);
    return ok;
}

/* ---- Applying ---- */

static void drop_absent(struct roster *roster)
{
    struct host *host = roster->host;

    for (struct peer *peer = peers_next(host, NULL), *next; peer; peer = next) {
        size_t names = peers_count(host);

        next = peers_next(host, peer);

        if (!peer->roster.leaves)
            continue;
        peers_unlist(host, peer);
        pairings_forget_peer(peer);
        list_append(peers_count(host) < names ? &roster->revoked : &roster->dropped, &peer->link);
    }
}

static void apply_entry(struct host *host, struct roster_line *entry)
{
    struct peer *peer = entry->peer;
    char *former_address = peer->address;

    peer->address = entry->address;
    entry->address = former_address;
    peer->roster.line = entry->line;
    peer->roster.digest = entry->digest;
    if (entry->origin == ORIGIN_NEW)
        peers_list(host, peer);
    else
        peers_make_newest(host, peer);
}

void roster_apply(struct roster *roster)
{
    struct host *host = roster->host;

    drop_absent(roster);
    list_for_each_entry(struct roster_member, member, &roster->members, link)
        for (size_t i = 0; i < member->count; i++)
            apply_entry(host, &member->entries[i]);
    for (size_t i = 0; i < identities_count(host); i++)
        own_identity_of(identities_at(host, i))->in_roster = roster->lists_own[i];
    health_note_ignored_lines(host, roster->ignored_lines);
    list_for_each_entry(struct peer, peer, &roster->revoked, link)
        observers_tell_revoked(host, peer->card->name);
}

/* ---- Concluding ---- */

/* Waits for room in the log, so that a slow reader loses no line. The wait is bounded, since a
 * stuck reader must not hold up the next change, which may be a revocation. */
static void audit_card(const struct peer *peer, const char *action, uint64_t patient_until_ms)
{
    while (clock_now_ms() < patient_until_ms && !log_wait_for_room())
        continue;
    audit_change(NULL, action, peer->card);
}

static void free_removed(struct list *peers, uint64_t patient_until_ms)
{
    list_for_each_entry(struct peer, peer, peers, link) {
        audit_card(peer, "roster-remove", patient_until_ms);
        peer_free(peer);
    }
}

/* Deletes the file from `peer add`, so that from now on deleting the line revokes the peer. */
static bool take_over(const struct roster *roster, const struct roster_line *entry,
                      struct error *error)
{
    const struct peer *peer = entry->peer;
    const struct state *state = &roster->host->state;

    log_info("%s:%u: the roster takes over \"%s\" from `peer add`", roster->path, entry->line,
             peer->card->name);
    if (entry->address && !peer->address)
        log_warning("%s:%u: \"%s\" loses its address; add %s to the line to keep it", roster->path,
                    entry->line, peer->card->name, entry->address);
    return !state->writable || state_remove(state, peer_file_name(peer->card->name).text, error);
}

bool roster_conclude(struct roster *roster, bool audit_additions, struct error *error)
{
    uint64_t patient_until_ms = clock_now_ms() + LOG_PATIENCE_MS;
    bool ok = true, took_over = false;

    if (!roster->path && !list_empty(&roster->revoked))
        log_warning("the config no longer names a roster, so all of its peers are revoked");
    free_removed(&roster->dropped, patient_until_ms);
    free_removed(&roster->revoked, patient_until_ms);
    list_for_each_entry(struct roster_member, member, &roster->members, link) {
        for (struct roster_line *entry = member->entries; entry < member->entries + member->count;
             entry++) {
            if (entry->origin == ORIGIN_NEW && audit_additions)
                audit_card(entry->peer, "roster-add", patient_until_ms);
            if (entry->origin == ORIGIN_PEER_ADD) {
                ok = take_over(roster, entry, error) && ok;
                took_over = true;
            }
            entry->origin = ORIGIN_ROSTER;
        }
    }
    if (took_over && roster->host->state.writable)
        state_sync(&roster->host->state, "*" PEER_FILE_ENDING);
    free_members(roster);
    return ok;
}
