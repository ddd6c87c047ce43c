/* Pair secrets, computed when a card or an identity arrives, and never when a message does. */
#include "daemon/trust/internal.h"

#include "daemon/util/secret.h"

#include <sodium.h>

const struct pairing *peer_pairing(const struct peer *peer, const struct identity *identity)
{
    for (size_t i = 0; i < IDENTITIES_PER_SUITE; i++)
        if (known(peer)->slots[i].identity == identity)
            return known(peer)->slots[i].pairing;
    return NULL;
}

bool peer_is_paired(const struct peer *peer)
{
    return known(peer)->slots[0].pairing || known(peer)->slots[1].pairing;
}

/* An identity of its suite with which it has no pairing yet, or NULL. */
static const struct identity *find_unpaired(const struct host *host, const struct known_peer *peer)
{
    const struct identity *identity;

    for (size_t i = 0; (identity = identities_in_suite(host, peer->peer.card->suite, i)); i++)
        if (!peer_pairing(&peer->peer, identity))
            break;
    return identity;
}

bool peer_is_ready(const struct host *host, const struct known_peer *peer)
{
    return peer_is_paired(&peer->peer) && !find_unpaired(host, peer);
}

/* Such a pairing is slow to make, and so it is cached. */
static bool needs_csidh(const struct known_peer *peer)
{
    return suite_csidh_set(peer->peer.card->suite) != NULL;
}

void pairings_changed(const struct known_peer *peer)
{
    peer->host->cache_stale |= needs_csidh(peer) && !peer->settled;
}

bool pairings_keep(struct known_peer *peer, const struct identity *identity,
                   const struct pairing *pairing)
{
    struct pairing *copy = secret_alloc(sizeof *copy);

    if (!copy)
        return false;
    *copy = *pairing;
    peer->slots[peer->slots[0].identity != NULL] = (struct pair_slot){identity, copy};
    peer->host->generation++;
    return true;
}

static bool make_jobs(struct job_list *jobs, const struct known_peer *peer,
                      const struct identity *identity, struct fault *fault)
{
    uint8_t seed[JOB_SEED_BYTES];

    randombytes_buf(seed, sizeof seed);
    bool ok = pairing_start(jobs, identity, peer->peer.card, seed, fault);
    sodium_memzero(seed, sizeof seed);
    return ok;
}

static bool finish(struct known_peer *peer, const struct identity *identity,
                   const struct job_list *jobs, struct fault *fault)
{
    struct pairing pairing;
    bool ok = pairing_finish(&pairing, identity, peer->peer.card, jobs, fault) &&
              (pairings_keep(peer, identity, &pairing) || fault_no_memory(fault));

    sodium_memzero(&pairing, sizeof pairing);
    if (ok)
        pairings_changed(peer);
    return ok;
}

static void leave_work(struct known_peer *peer)
{
    if (peer->task)
        peer->host->running_count--;
    if (peer->is_waiting)
        peer->host->waiting_count--;
    peer->task = NULL;
    peer->is_waiting = false;
    list_remove(&peer->work_link);
}

/* Needs a peer that is in no list of work. */
static void wait_before(struct list *place, struct known_peer *peer)
{
    list_append(place, &peer->work_link);
    peer->is_waiting = true;
    peer->host->waiting_count++;
}

void pairings_hurry(struct known_peer *peer)
{
    if (!peer->task) {
        leave_work(peer);
        wait_before(peer->host->waiting.next, peer);
    }
}

static void fail(struct known_peer *peer, const struct fault *fault)
{
    struct host *host = peer->host;
    struct error error;

    error_from_fault(&error, fault);
    if (peer->settled) {
        peer->settled(peer->owner, &error);
    } else if (fault->code == FAULT_NO_MEMORY) {
        wait_before(&host->waiting, peer);
    } else {
        peer->invalid = true;
        host->census.is_current = false;
        if (peer->roster_line)
            error_prefix(&error, "%s:%u: ", host->config->roster, peer->roster_line);
        log_error("%s; the peer \"%s\" is unusable until its card is replaced", error.text,
                  peer->peer.card->name);
    }
}

static void on_jobs_done(void *owner, struct job_list *jobs)
{
    struct known_peer *peer = owner;
    struct host *host = peer->host;
    const struct identity *identity = identities_find(host, peer->task_identity);
    struct fault fault;

    leave_work(peer);
    /* The identity may have been retired meanwhile, or `peer add` may have come first. */
    if (identity && !peer_pairing(&peer->peer, identity) && !finish(peer, identity, jobs, &fault))
        fail(peer, &fault);
    else
        pairings_start(peer);
    pairings_advance(host);
}

void pairings_start(struct known_peer *peer)
{
    struct host *host = peer->host;
    const struct identity *identity = find_unpaired(host, peer);
    struct job_list jobs = {0};
    struct fault fault;

    if (!identity) {
        if (peer->settled) {
            list_append(&host->settled, &peer->work_link);
            peer->settled(peer->owner, NULL);
        }
        return;
    }
    if (make_jobs(&jobs, peer, identity, &fault)) {
        peer->task = pool_run_jobs(host->daemon->pool, POOL_BACKGROUND, host->owner, &jobs,
                                   on_jobs_done, peer);
        if (peer->task) {
            memcpy(peer->task_identity, identity->card->fingerprint, FINGERPRINT_BYTES);
            list_append(&host->running, &peer->work_link);
            host->running_count++;
            return;
        }
        fault_no_memory(&fault);
    }
    fail(peer, &fault);
}

void pairings_advance(struct host *host)
{
    /* Twice what fills every lane. More would take memory, and keep `peer add` waiting. */
    size_t room = 2 * BACKEND_MAX_LANES * (size_t)host->config->workers;

    while (host->running_count < room && !list_empty(&host->waiting)) {
        struct list *link = host->waiting.next;
        struct known_peer *peer = container_of(link, struct known_peer, work_link);

        leave_work(peer);
        pairings_start(peer);
        /* Put back for want of memory: the tick tries again. */
        if (host->waiting.previous == link)
            return;
    }
    if (list_empty(&host->waiting) && !host->running_count) {
        host->starting = false;
        host_announce_pairings(host);
        identities_show_ready(host);
        if (!host->cache_failed)
            pair_cache_save(host);
    }
}

static void pair_here(struct known_peer *peer)
{
    const struct identity *identity;
    struct fault fault;
    bool ok = true;

    while (ok && (identity = find_unpaired(peer->host, peer))) {
        struct job_list jobs = {0};

        ok = make_jobs(&jobs, peer, identity, &fault);
        if (ok)
            job_list_run(peer->host->daemon->backend, &jobs);
        ok = ok && finish(peer, identity, &jobs, &fault);
        job_list_clear(&jobs);
    }
    if (!ok)
        fail(peer, &fault);
}

void pairings_catch_up(struct host *host, size_t at_once)
{
    list_for_each(link, &host->peers) {
        struct known_peer *peer = container_of(link, struct known_peer, link);

        if (peer->invalid || !list_empty(&peer->work_link) || !find_unpaired(host, peer))
            continue;
        if (at_once && !needs_csidh(peer)) {
            at_once--;
            pair_here(peer);
        } else {
            wait_before(&host->waiting, peer);
        }
    }
    pairings_advance(host);
}

void pairings_adopt(struct known_peer *peer)
{
    struct host *host = peer->host;

    leave_work(peer);
    peer->settled = NULL;
    peers_list(host, peer);
    pairings_changed(peer);
    if (find_unpaired(host, peer))
        pairings_start(peer);
}

/* A NULL identity means all. */
static void drop_slots(struct known_peer *peer, const struct identity *identity)
{
    for (struct pair_slot *slot = peer->slots; slot < peer->slots + IDENTITIES_PER_SUITE; slot++) {
        if (slot->identity && (!identity || slot->identity == identity)) {
            secret_free(slot->pairing, sizeof *slot->pairing);
            *slot = (struct pair_slot){0};
            pairings_changed(peer);
        }
    }
}

void pairings_forget_peer(struct known_peer *peer)
{
    pool_cancel(peer->task);
    leave_work(peer);
    drop_slots(peer, NULL);
}

void pairings_forget_identity(struct host *host, const struct identity *identity)
{
    list_for_each(link, &host->peers)
        drop_slots(container_of(link, struct known_peer, link), identity);
    /* Those of `peer add` are not listed yet. */
    list_for_each(link, &host->running)
        drop_slots(container_of(link, struct known_peer, work_link), identity);
    list_for_each(link, &host->settled)
        drop_slots(container_of(link, struct known_peer, work_link), identity);
}

void pairings_stop(struct host *host)
{
    list_for_each(link, &host->running) {
        struct known_peer *peer = container_of(link, struct known_peer, work_link);

        pool_cancel(peer->task);
        leave_work(peer);
    }
}
