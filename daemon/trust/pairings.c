#include "daemon/trust/pairings.h"

#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/trust/health.h"
#include "daemon/trust/host.h"
#include "daemon/trust/identity_changes.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peers.h"
#include "daemon/util/log.h"
#include "daemon/util/secret.h"

struct pairings {
    struct list waiting, running;
    size_t waiting_count, running_count;
    struct list settled; /* Cards of `peer add` that have their pairings, and wait to be stored. */
    bool starting;
};

struct pairings *pairings_new(void)
{
    return calloc(1, sizeof(struct pairings));
}

void pairings_open(struct host *host)
{
    host->pairings->starting = true;
    pairings_catch_up(host, SIZE_MAX);
}

bool pairings_are_starting(const struct host *host)
{
    return host->pairings->starting;
}

size_t pairings_pending(const struct host *host)
{
    return host->pairings->waiting_count + host->pairings->running_count;
}

const struct pairing *peer_pairing(const struct peer *peer, const struct identity *identity)
{
    for (size_t i = 0; i < IDENTITIES_PER_SUITE; i++)
        if (peer->pairings.slots[i].identity == identity)
            return peer->pairings.slots[i].pairing;
    return NULL;
}

bool peer_is_paired(const struct peer *peer)
{
    return peer->pairings.slots[0].pairing || peer->pairings.slots[1].pairing;
}

/* An identity of its suite with which it has no pairing yet, or NULL. */
static const struct identity *find_unpaired(const struct peer *peer)
{
    const struct host *host = peer->pairings.host;
    const struct identity *identity;

    for (size_t i = 0; (identity = identities_in_suite(host, peer->card->suite, i)); i++)
        if (!peer_pairing(peer, identity))
            break;
    return identity;
}

bool peer_is_ready(const struct peer *peer)
{
    return peer_is_paired(peer) && !find_unpaired(peer);
}

/* Such a pairing is slow to make, and so it is cached. */
static bool pairs_slowly(const struct peer *peer)
{
    return suite_pairs_slowly(peer->card->suite);
}

/* Call it when the peer gains or loses a pairing. The cache holds only those of listed cards. */
static void note_in_cache(const struct peer *peer)
{
    if (pairs_slowly(peer) && !peer->pairings.settled)
        pair_cache_outdate(peer->pairings.host);
}

bool pairings_keep(struct peer *peer, const struct identity *identity,
                   const struct pairing *pairing)
{
    struct pairing *copy = secret_alloc(sizeof *copy);

    if (!copy)
        return false;
    *copy = *pairing;
    peer->pairings.slots[peer->pairings.slots[0].identity != NULL] =
        (struct pairing_slot){identity, copy};
    observers_note_change(peer->pairings.host);
    return true;
}

bool pairings_merge(struct peer *listed, const struct peer *copy)
{
    for (size_t i = 0; i < IDENTITIES_PER_SUITE; i++) {
        const struct pairing_slot *slot = &copy->pairings.slots[i];

        if (!slot->identity || peer_pairing(listed, slot->identity))
            continue;
        if (!pairings_keep(listed, slot->identity, slot->pairing))
            return false;
        note_in_cache(listed);
    }
    return true;
}

static bool make_jobs(struct job_list *jobs, const struct peer *peer,
                      const struct identity *identity, struct fault *fault)
{
    uint8_t seed[JOB_SEED_BYTES];

    randombytes_buf(seed, sizeof seed);
    bool ok = pairing_start(jobs, identity, peer->card, seed, fault);
    sodium_memzero(seed, sizeof seed);
    return ok;
}

static bool finish(struct peer *peer, const struct identity *identity, const struct job_list *jobs,
                   struct fault *fault)
{
    struct pairing pairing;
    bool ok = pairing_finish(&pairing, identity, peer->card, jobs, fault) &&
              (pairings_keep(peer, identity, &pairing) || fault_no_memory(fault));

    sodium_memzero(&pairing, sizeof pairing);
    if (ok)
        note_in_cache(peer);
    return ok;
}

static void leave_work(struct peer *peer)
{
    if (peer->pairings.task)
        peer->pairings.host->pairings->running_count--;
    if (peer->pairings.is_waiting)
        peer->pairings.host->pairings->waiting_count--;
    peer->pairings.task = NULL;
    peer->pairings.is_waiting = false;
    list_remove(&peer->pairings.link);
}

/* Needs a peer that is in no list of work. */
static void wait_for_turn(struct peer *peer, bool urgent)
{
    (urgent ? list_prepend : list_append)(&peer->pairings.host->pairings->waiting,
                                          &peer->pairings.link);
    peer->pairings.is_waiting = true;
    peer->pairings.host->pairings->waiting_count++;
}

static void hurry(struct peer *peer)
{
    if (!peer->pairings.task) {
        leave_work(peer);
        wait_for_turn(peer, true);
    }
}

static void fail(struct peer *peer, const struct fault *fault)
{
    struct host *host = peer->pairings.host;
    struct error error;

    error_from_fault(&error, fault);
    if (peer->pairings.settled) {
        peer->pairings.settled(peer->pairings.owner, &error);
    } else if (fault->code == FAULT_NO_MEMORY) {
        wait_for_turn(peer, false);
    } else {
        peer->pairings.invalid = true;
        health_forget_counts(host);
        if (peer->roster.line)
            error_prefix(&error, "%s:%u: ", host->config->roster, peer->roster.line);
        log_error("%s; the peer \"%s\" is unusable until its card is replaced", error.text,
                  peer->card->name);
    }
}

static void start_next(struct peer *peer);

static void on_jobs_done(void *owner, struct job_list *jobs)
{
    struct peer *peer = owner;
    struct host *host = peer->pairings.host;
    const struct identity *identity = identities_find(host, peer->pairings.task_identity);
    struct fault fault;

    leave_work(peer);
    /* Meanwhile the identity may have been retired, or `peer add` supplied this pairing. */
    if (identity && !peer_pairing(peer, identity) && !finish(peer, identity, jobs, &fault))
        fail(peer, &fault);
    else
        start_next(peer);
    pairings_advance(host);
}

/* Starts on the peer's next missing pairing, or reports that it has them all. */
static void start_next(struct peer *peer)
{
    struct host *host = peer->pairings.host;
    const struct identity *identity = find_unpaired(peer);
    struct job_list jobs = {0};
    struct fault fault;

    if (!identity) {
        if (peer->pairings.settled) {
            list_append(&host->pairings->settled, &peer->pairings.link);
            peer->pairings.settled(peer->pairings.owner, NULL);
        }
        return;
    }
    if (make_jobs(&jobs, peer, identity, &fault)) {
        peer->pairings.task =
            pool_run_jobs(host->pool, POOL_BACKGROUND, geteuid(), &jobs, on_jobs_done, peer);
        if (peer->pairings.task) {
            memcpy(peer->pairings.task_identity, identity->card->fingerprint, FINGERPRINT_BYTES);
            list_append(&host->pairings->running, &peer->pairings.link);
            host->pairings->running_count++;
            return;
        }
        fault_no_memory(&fault);
    }
    fail(peer, &fault);
}

void pairings_prepare(struct peer *peer, void (*settled)(void *owner, const struct error *error),
                      void *owner)
{
    peer->pairings.settled = settled;
    peer->pairings.owner = owner;
    start_next(peer);
}

void pairings_advance(struct host *host)
{
    /* Two full batches for each worker. More would take memory, and keep `peer add` waiting. */
    size_t room = 2 * BACKEND_MAX_LANES * (size_t)host->config->workers;

    while (host->pairings->running_count < room && !list_empty(&host->pairings->waiting)) {
        struct list *link = host->pairings->waiting.next;
        struct peer *peer = container_of(link, struct peer, pairings.link);

        leave_work(peer);
        start_next(peer);
        /* If memory was short, the peer is at the back again. The next tick tries once more. */
        if (host->pairings->waiting.previous == link)
            return;
    }
    if (pairings_pending(host) == 0) {
        host->pairings->starting = false;
        observers_catch_up(host);
        identities_show_ready(host);
        if (!pair_cache_failure(host))
            pair_cache_save(host);
    }
}

static void pair_here(struct peer *peer)
{
    const struct identity *identity;
    struct fault fault;
    bool ok = true;

    while (ok && (identity = find_unpaired(peer))) {
        struct job_list jobs = {0};

        ok = make_jobs(&jobs, peer, identity, &fault);
        if (ok)
            job_list_run(pool_backend(peer->pairings.host->pool), &jobs);
        ok = ok && finish(peer, identity, &jobs, &fault);
        job_list_clear(&jobs);
    }
    if (!ok)
        fail(peer, &fault);
}

void pairings_catch_up(struct host *host, size_t at_once)
{
    for (struct peer *peer = NULL; (peer = peers_next(host, peer));) {

        if (peer->pairings.invalid || !list_empty(&peer->pairings.link) || !find_unpaired(peer))
            continue;
        if (at_once && !pairs_slowly(peer)) {
            at_once--;
            pair_here(peer);
        } else {
            wait_for_turn(peer, false);
        }
    }
    pairings_advance(host);
}

void pairings_adopt(struct peer *peer)
{
    leave_work(peer);
    peer->pairings.settled = NULL;
    peers_list(peer->pairings.host, peer);
    note_in_cache(peer);
    if (find_unpaired(peer))
        start_next(peer);
}

/* A NULL identity means all. */
static void drop_slots(struct peer *peer, const struct identity *identity)
{
    for (struct pairing_slot *slot = peer->pairings.slots;
         slot < peer->pairings.slots + IDENTITIES_PER_SUITE; slot++) {
        if (slot->identity && (!identity || slot->identity == identity)) {
            secret_free(slot->pairing, sizeof *slot->pairing);
            *slot = (struct pairing_slot){0};
            note_in_cache(peer);
        }
    }
}

void pairings_forget_peer(struct peer *peer)
{
    pool_cancel(peer->pairings.task);
    leave_work(peer);
    drop_slots(peer, NULL);
}

void pairings_forget_identity(struct host *host, const struct identity *identity)
{
    for (struct peer *peer = NULL; (peer = peers_next(host, peer));)
        drop_slots(peer, identity);
    /* The cards of `peer add` are not listed yet. */
    list_for_each_entry(struct peer, peer, &host->pairings->running, pairings.link)
        drop_slots(peer, identity);
    list_for_each_entry(struct peer, peer, &host->pairings->settled, pairings.link)
        drop_slots(peer, identity);
}

void pairings_close(struct host *host)
{
    list_for_each_entry(struct peer, peer, &host->pairings->running, pairings.link) {
        pool_cancel(peer->pairings.task);
        leave_work(peer);
    }
}

/* What speaks for a card. Each merit outweighs all below it. */
enum merit {
    /* Or it never will be: an invalid card is an error, and no reason to use an older one. */
    MERIT_PAIRED = 1,
    /* The peer reads the same roster, so it cannot answer a card that ours lacks. */
    MERIT_PUBLISHED = 2,
    MERIT_PREFERRED = 4,
    MERIT_ALLOWED = 8,
    MERIT_SHARED = 16,
};

static unsigned merits_of(const struct host *host, const struct peer *peer)
{
    struct suite suite = peer->card->suite;
    const struct identity *own = identities_in_suite(host, suite, 0);
    unsigned merits = MERIT_SHARED;

    if (!own)
        return 0;
    if (host->config->allow_insecure || !suite_is_insecure(suite))
        merits |= MERIT_ALLOWED;
    if (suite_of_setting(host->config->prefer_suite, (struct suite){0}).id == suite.id)
        merits |= MERIT_PREFERRED;
    if (peer->roster.line && own_identity_of(own)->in_roster)
        merits |= MERIT_PUBLISHED;
    if (peer->pairings.invalid || peer_pairing(peer, own))
        merits |= MERIT_PAIRED;
    return merits;
}

/* Within a suite only the newest card counts, so that nike never gives the key of an older one. */
struct peer *pairings_preferred(const struct host *host, const char *name)
{
    struct peer *cards[CARDS_PER_NAME], *best = NULL;

    for (size_t i = 0; i < CARDS_PER_NAME && (cards[i] = peers_find_nth(host, name, i)); i++) {
        bool is_superseded = false;

        for (size_t newer = 0; newer < i; newer++)
            is_superseded |= cards[newer]->card->suite.id == cards[i]->card->suite.id;
        if (!best || (!is_superseded && merits_of(host, cards[i]) > merits_of(host, best)))
            best = cards[i];
    }
    return best;
}

bool pairings_require(struct peer *peer, const struct identity *identity, struct error *error)
{
    if (peer->pairings.invalid)
        return FAIL(
            error, ERROR_CODE(INVALID),
            "the card of \"%s\" holds an invalid key, as the daemon's log explains; replace "
            "it with what `isokex id` prints on that host",
            peer->card->name);
    if (peer_pairing(peer, identity))
        return true;
    hurry(peer);
    return FAIL(error, ERROR_CODE(BUSY),
                "the secret shared with \"%s\" is still being computed; try again in a moment",
                peer->card->name);
}

bool pairings_choose(struct host *host, const char *name, const struct peer **peer,
                     const struct identity **identity, struct error *error)
{
    struct peer *entry = pairings_preferred(host, name);

    if (!entry)
        return peers_require(host, name, error) != NULL;
    struct suite suite = entry->card->suite;
    *peer = entry;
    *identity = identities_in_suite(host, suite, 0);
    if (!*identity)
        return FAIL(error, ERROR_CODE(NOT_FOUND),
                    "the card of \"%s\" is in the suite %s, where this host has no identity; make "
                    "one with: isokex identity create --suite %s",
                    name, suite_name(suite).text, suite_name(suite).text);
    return pairings_require(entry, *identity, error);
}
