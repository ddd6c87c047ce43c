#include "daemon/trust/endorsed.h"

#include <stdlib.h>

#include "common/clock.h"
#include "daemon/trust/audit.h"
#include "daemon/trust/blocks.h"
#include "daemon/trust/endorsed_card.h"
#include "daemon/trust/observers.h"
#include "daemon/util/log.h"

/* The cache's room for each card that max-endorsed-peers allows. Longer chains leave room for fewer
 * cards, so a certificate's holder cannot multiply the daemon's memory. */
#define BYTES_PER_CARD 8192

struct endorsed {
    struct list cards; /* The one that was met longest ago comes first. */
    struct table by_name, by_fingerprint;
    size_t bytes;
    uint64_t last_serial, evictions;

    struct list unjudged;
    struct endorsed_card *being_judged;
    struct pool_task *judging;
};

struct endorsed *endorsed_new(void)
{
    return calloc(1, sizeof(struct endorsed));
}

size_t endorsed_count(const struct host *host)
{
    return host->endorsed->by_fingerprint.count;
}

uint64_t endorsed_evictions(const struct host *host)
{
    return host->endorsed->evictions;
}

struct claim *endorsed_claim_of(const struct peer *peer)
{
    return endorsed_card_of(peer)->claim;
}

struct peer *endorsed_next(const struct host *host, const struct peer *previous)
{
    const struct list *all = &host->endorsed->cards;

    return list_entry_after(all, previous ? &previous->link : all, offsetof(struct peer, link));
}

/* By the time that the certificate's holder signed, which a replay cannot change. */
static bool is_older(const struct peer *a, const struct peer *b)
{
    uint64_t a_issued = endorsed_claim_of(a)->parts.issued;
    uint64_t b_issued = endorsed_claim_of(b)->parts.issued;

    return a_issued != b_issued ? a_issued < b_issued : a->serial < b->serial;
}

/* The name's newest card of those that are older than `newer`, or of all if that is NULL. */
static struct peer *find_before(const struct host *host, const char *name, const struct peer *newer)
{
    struct peer *best = NULL;

    table_for_each_match(node, &host->endorsed->by_name, table_hash(name, strlen(name))) {
        struct peer *peer = container_of(node, struct peer, by_name);

        if (strcmp(peer->card->name, name) == 0 && (!newer || is_older(peer, newer)) &&
            (!best || is_older(best, peer)))
            best = peer;
    }
    return best;
}

struct peer *endorsed_find_nth(const struct host *host, const char *name, size_t index)
{
    struct peer *peer = NULL;

    /* A card that has expired stays until the next review, but must not be found meanwhile. */
    while ((peer = find_before(host, name, peer)))
        if (clock_unix_seconds() < peer->endorsed_until && index-- == 0)
            break;
    return peer;
}

static struct peer *find_prefix(const struct host *host, const uint8_t *prefix)
{
    table_for_each_match(node, &host->endorsed->by_fingerprint,
                         table_hash(prefix, FINGERPRINT_PREFIX_BYTES)) {
        struct peer *peer = container_of(node, struct peer, by_fingerprint);

        if (memcmp(peer->card->fingerprint, prefix, FINGERPRINT_PREFIX_BYTES) == 0)
            return peer;
    }
    return NULL;
}

struct peer *endorsed_find_prefix(const struct host *host, const uint8_t *prefix)
{
    struct peer *peer = find_prefix(host, prefix);

    return peer && clock_unix_seconds() < peer->endorsed_until ? peer : NULL;
}

struct claim *endorsed_claim(const struct host *host, struct span endorsement, struct error *error)
{
    struct claim *claim = claim_new(endorsement, error);
    const struct peer *peer = claim ? find_prefix(host, claim->card->fingerprint) : NULL;
    struct claim *cached = peer ? endorsed_claim_of(peer) : NULL;

    if (!cached || cached->size != claim->size ||
        memcmp(cached->bytes, claim->bytes, claim->size) != 0)
        return claim;
    claim_release(claim);
    return claim_hold(cached);
}

static size_t bytes_for(const struct claim *claim)
{
    return sizeof(struct endorsed_card) + sizeof *claim + claim->size + sizeof *claim->card +
           claim->card->keys_size;
}

/* Gives the card this claim in place of the one that it has. Either may be NULL. */
static void set_claim(struct endorsed *all, struct endorsed_card *card, struct claim *claim)
{
    if (card->claim)
        all->bytes -= bytes_for(card->claim);
    claim_release(card->claim);
    card->claim = claim;
    list_remove(&card->unjudged);
    if (all->being_judged == card)
        all->being_judged = NULL;
    if (claim) {
        all->bytes += bytes_for(claim_hold(claim));
        card->peer.card = claim->card;
        card->peer.endorsed_until = claim->parts.expires;
        card->peer.serial = ++all->last_serial;
    }
}

static void forget(struct endorsed *all, struct peer *peer)
{
    struct endorsed_card *card = endorsed_card_of(peer);

    list_remove(&peer->link);
    table_remove(&all->by_name, &peer->by_name);
    table_remove(&all->by_fingerprint, &peer->by_fingerprint);
    endorsed_drop_pairings(card);
    set_claim(all, card, NULL);
    free(card);
}

void endorsed_free(struct endorsed *all)
{
    if (!all)
        return;
    list_for_each_entry(struct peer, peer, &all->cards, link)
        forget(all, peer);
    table_free(&all->by_name);
    table_free(&all->by_fingerprint);
    free(all);
}

void endorsed_close(struct host *host)
{
    pool_cancel(host->endorsed->judging);
    host->endorsed->judging = NULL;
    list_for_each_entry(struct peer, peer, &host->endorsed->cards, link)
        endorsed_drop_pairings(endorsed_card_of(peer));
}

/* As `peer remove` does. The caller tells the observers of the change. */
static void revoke_card(struct host *host, struct peer *peer, const char *action)
{
    char name[sizeof peer->card->name];

    memcpy(name, peer->card->name, sizeof name);
    audit_change(NULL, action, peer->card);
    forget(host->endorsed, peer);
    if (!find_before(host, name, NULL))
        observers_tell_revoked(host, name);
}

/* The card's key may be a thief's, and connections follow the name. So the name is revoked even if
 * it has other cards, with which the rightful host then connects again. */
static void revoke_refused_card(struct host *host, struct peer *peer)
{
    char name[sizeof peer->card->name];

    memcpy(name, peer->card->name, sizeof name);
    revoke_card(host, peer, "endorsement-revoked");
    if (find_before(host, name, NULL))
        observers_tell_revoked(host, name);
}

static bool is_full(const struct host *host, const struct claim *newcomer)
{
    uint64_t most = host->config->max_endorsed_peers;

    /* With the spare room, even the smallest cache holds the longest endorsement. */
    return endorsed_count(host) >= most ||
           host->endorsed->bytes + bytes_for(newcomer) >
               most * BYTES_PER_CARD + (size_t)2 * ENDORSEMENT_MAX_BYTES;
}

static bool make_room(struct host *host, const struct claim *newcomer, struct error *error)
{
    struct endorsed *all = host->endorsed;

    for (size_t untried = endorsed_count(host); is_full(host, newcomer); untried--) {
        if (untried == 0)
            return FAIL(error, ERROR_CODE(BUSY),
                        "all %zu endorsed peers for which this host has room are in use; raise "
                        "max-endorsed-peers",
                        endorsed_count(host));

        struct peer *peer = endorsed_next(host, NULL);
        if (peer->pairings.task || observers_use_peer(host, peer->card->name)) {
            list_move_to_end(&all->cards, &peer->link);
        } else {
            forget(all, peer);
            all->evictions++;
        }
    }
    return true;
}

static struct peer *add(struct host *host, struct claim *claim, struct error *error)
{
    struct endorsed *all = host->endorsed;
    const char *name = claim->card->name;
    struct peer *oldest = NULL;
    size_t namesakes = 0;

    for (struct peer *peer = NULL; (peer = find_before(host, name, peer)); namesakes++)
        oldest = peer;
    if (namesakes >= CARDS_PER_NAME &&
        claim->parts.issued < endorsed_claim_of(oldest)->parts.issued)
        return FAIL_WITH(NULL, error, ERROR_CODE(LIMIT), "\"%s\" already has %zu newer cards here",
                         name, namesakes);
    if (namesakes >= CARDS_PER_NAME)
        forget(all, oldest);

    struct endorsed_card *card = calloc(1, sizeof *card);
    if (!card)
        error_no_memory(error);
    bool ok = card && make_room(host, claim, error);
    if (ok) {
        card->peer.pairings.host = host;
        set_claim(all, card, claim);
        list_append(&all->cards, &card->peer.link);
        table_insert(&all->by_name, &card->peer.by_name, table_hash(name, strlen(name)));
        table_insert(&all->by_fingerprint, &card->peer.by_fingerprint,
                     table_hash(claim->card->fingerprint, FINGERPRINT_PREFIX_BYTES));
        observers_tell_met(host, name);
    } else {
        free(card);
    }
    /* Telling of a change takes time for every link and watch, so a first card is no change. The
     * observers hear at the next tick, since one of them might end the handshake that called. */
    if (namesakes > 0)
        observers_note_change(host);
    return ok ? &card->peer : NULL;
}

/* A renewal may be longer than what it replaces, so it too must fit. */
static bool renew(struct host *host, struct peer *peer, struct claim *claim, struct error *error)
{
    struct endorsed *all = host->endorsed;
    size_t old_bytes = bytes_for(endorsed_claim_of(peer));

    if (bytes_for(claim) > old_bytes && bytes_for(claim) > BYTES_PER_CARD) {
        /* Out of the list and the count, so that it does not make room for itself by leaving. */
        list_remove(&peer->link);
        table_remove(&all->by_fingerprint, &peer->by_fingerprint);
        all->bytes -= old_bytes;
        bool fits = make_room(host, claim, error);
        all->bytes += old_bytes;
        table_insert(&all->by_fingerprint, &peer->by_fingerprint, peer->by_fingerprint.hash);
        list_append(&all->cards, &peer->link);
        if (!fits)
            return false;
    }
    set_claim(all, endorsed_card_of(peer), claim);
    return true;
}

static bool is_renewal(const struct endorsement *newer, const struct endorsement *older)
{
    return newer->issued != older->issued ? newer->issued > older->issued
                                          : newer->expires >= older->expires;
}

struct peer *endorsed_adopt(struct host *host, struct claim *claim, struct error *error)
{
    if (!claim_may_stand(host, claim, error) ||
        (!claim_is_vouched_for(host, claim) && !claim_judge_here(host, claim, error)))
        return NULL;

    struct peer *peer = find_prefix(host, claim->card->fingerprint);
    if (!peer)
        return add(host, claim, error);
    /* Only a certificate's holder who has made two cards collide can get here. */
    if (memcmp(peer->card->fingerprint, claim->card->fingerprint, FINGERPRINT_BYTES) != 0)
        return FAIL_WITH(NULL, error, ERROR_CODE(EXISTS),
                         "the fingerprint of \"%s\" starts like that of another peer",
                         claim->card->name);

    const struct claim *old = endorsed_claim_of(peer);
    bool old_stands = claim_is_vouched_for(host, old) && clock_unix_seconds() < old->parts.expires;
    bool replaces = claim != old && (!old_stands || is_renewal(&claim->parts, &old->parts));
    list_move_to_end(&host->endorsed->cards, &peer->link);
    return !replaces || renew(host, peer, claim, error) ? peer : NULL;
}

/* The word for the audit log, or NULL if the card may stay. */
static const char *why_it_goes(const struct host *host, const struct peer *peer, uint64_t now)
{
    if (peer->endorsed_until <= now)
        return "endorsement-expired";
    if (blocks_contain(host, peer->card->name) ||
        peers_have_name_in_any_case(host, peer->card->name))
        return "endorsement-overruled";
    return NULL;
}

static bool has_pinned_card(const struct host *host, const char *name)
{
    for (const struct peer *peer = NULL; (peer = find_before(host, name, peer));)
        if (peers_find_fingerprint(host, peer->card->fingerprint))
            return true;
    return false;
}

bool endorsed_review(struct host *host)
{
    uint64_t now = clock_unix_seconds();
    struct list leaving = {0};
    struct peer *peer;

    list_for_each_entry(struct peer, cached, &host->endorsed->cards, link) {
        endorsed_prune_pairings(endorsed_card_of(cached));
        if (why_it_goes(host, cached, now))
            list_move_to_end(&leaving, &cached->link);
    }

    bool changed = !list_empty(&leaving);
    while ((peer = list_entry_after(&leaving, &leaving, offsetof(struct peer, link)))) {
        char name[sizeof peer->card->name];

        /* Pinning a card that a peer already uses revokes nothing. */
        memcpy(name, peer->card->name, sizeof name);
        if (has_pinned_card(host, name) && !blocks_contain(host, name))
            while ((peer = find_before(host, name, NULL)))
                forget(host->endorsed, peer);
        else
            revoke_card(host, peer, why_it_goes(host, peer, now));
    }
    return changed;
}

static void judge_next(struct host *host);

static void on_judged(void *owner, enum verdict verdict, const struct error *error)
{
    struct host *host = owner;
    struct endorsed *all = host->endorsed;

    all->judging = NULL;
    /* It may have been evicted or renewed meanwhile. */
    if (all->being_judged && verdict == VERDICT_REFUSED) {
        log_warning("revoking \"%s\": %s", all->being_judged->peer.card->name, error->text);
        revoke_refused_card(host, &all->being_judged->peer);
        observers_note_change(host);
    }
    judge_next(host);
}

static void judge_next(struct host *host)
{
    struct endorsed *all = host->endorsed;
    struct list *node;

    while ((node = list_pop(&all->unjudged))) {
        all->being_judged = container_of(node, struct endorsed_card, unjudged);
        all->judging = claim_judge(host, all->being_judged->claim, POOL_STARTED, POOL_USER_NETWORK,
                                   on_judged, host);
        if (all->judging)
            return;
        revoke_refused_card(host, &all->being_judged->peer); /* No memory to check it. */
    }
    all->being_judged = NULL;
    observers_tell_change(host);
}

void endorsed_judge_again(struct host *host)
{
    struct endorsed *all = host->endorsed;

    if (list_empty(&all->cards))
        return;
    pool_cancel(all->judging);
    all->judging = NULL;
    /* Those that were met last are the likeliest to be in use, so they come first. */
    list_for_each_entry(struct peer, peer, &all->cards, link) {
        list_remove(&endorsed_card_of(peer)->unjudged);
        list_prepend(&all->unjudged, &endorsed_card_of(peer)->unjudged);
    }
    judge_next(host);
}

bool endorsed_are_being_judged(const struct host *host)
{
    return host->endorsed->judging != NULL;
}
