/* The pair secrets of endorsed peers. Unlike a pinned card's, each is computed only when it is
 * first needed, and is never stored. */
#include <sodium.h>

#include "daemon/trust/endorsed_card.h"
#include "daemon/util/secret.h"

static void empty_slot(struct pairing_slot *slot)
{
    if (slot->identity)
        secret_free(slot->pairing, sizeof *slot->pairing);
    *slot = (struct pairing_slot){0};
}

void endorsed_prune_pairings(struct endorsed_card *card)
{
    struct peer *peer = &card->peer;

    for (size_t i = 0; i < IDENTITIES_PER_SUITE; i++) {
        struct pairing_slot *slot = &peer->pairings.slots[i];
        const struct identity *identity = NULL;

        for (size_t j = 0; j < IDENTITIES_PER_SUITE && identity != slot->identity; j++)
            identity = identities_in_suite(peer->pairings.host, peer->card->suite, j);
        if (identity != slot->identity)
            empty_slot(slot);
    }
}

/* A waiter may ask again from its callback, and then waits for the next answer. */
static void answer_waits(struct endorsed_card *card, const struct error *error)
{
    struct list answered = {0}, *node;

    while ((node = list_pop(&card->pairing_waits)))
        list_append(&answered, node);
    while ((node = list_pop(&answered))) {
        struct pairing_wait *wait = container_of(node, struct pairing_wait, link);

        wait->done(wait, error);
    }
}

void endorsed_drop_pairings(struct endorsed_card *card)
{
    struct error error;

    pool_cancel(card->peer.pairings.task);
    card->peer.pairings.task = NULL;
    for (size_t i = 0; i < IDENTITIES_PER_SUITE; i++)
        empty_slot(&card->peer.pairings.slots[i]);
    if (!list_empty(&card->pairing_waits)) {
        error_set(&error, ERROR_CODE(REVOKED), "the peer \"%s\" was revoked",
                  card->peer.card->name);
        answer_waits(card, &error);
    }
}

static const struct identity *find_unpaired(const struct peer *peer)
{
    const struct identity *identity;

    for (size_t i = 0; (identity = identities_in_suite(peer->pairings.host, peer->card->suite, i));
         i++)
        if (!peer_pairing(peer, identity))
            break;
    return identity;
}

static bool keep(struct endorsed_card *card, const struct identity *identity,
                 const struct job_list *jobs, struct error *error)
{
    struct pairing_slot *slots = card->peer.pairings.slots;
    struct pairing *pairing = secret_alloc(sizeof *pairing);
    struct fault fault;

    if (!pairing)
        return error_no_memory(error);
    if (!pairing_finish(pairing, identity, card->peer.card, jobs, &fault)) {
        secret_free(pairing, sizeof *pairing);
        return error_from_fault(error, &fault);
    }
    slots[slots[0].identity != NULL] = (struct pairing_slot){identity, pairing};
    return true;
}

static bool start(struct endorsed_card *card, const struct identity *identity, struct error *error);

static void on_jobs_done(void *owner, struct job_list *jobs)
{
    struct endorsed_card *card = owner;
    struct peer_pairings *pairings = &card->peer.pairings;
    const struct identity *identity = identities_find(pairings->host, pairings->task_identity);
    struct error error;

    pairings->task = NULL;
    bool ok = !identity || keep(card, identity, jobs, &error); /* It may have been retired. */
    if (ok && (identity = find_unpaired(&card->peer)))
        ok = start(card, identity, &error);
    if (!pairings->task)
        answer_waits(card, ok ? NULL : &error);
}

static bool start(struct endorsed_card *card, const struct identity *identity, struct error *error)
{
    struct peer_pairings *pairings = &card->peer.pairings;
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list jobs = {0};
    struct fault fault;

    randombytes_buf(seed, sizeof seed);
    bool planned = pairing_start(&jobs, identity, card->peer.card, seed, &fault);
    sodium_memzero(seed, sizeof seed);
    if (!planned)
        return error_from_fault(error, &fault);
    memcpy(pairings->task_identity, identity->card->fingerprint, FINGERPRINT_BYTES);
    pairings->task = pool_run_jobs(pairings->host->pool, POOL_NEW, card->pairing_user, &jobs,
                                   on_jobs_done, card);
    return pairings->task || error_no_memory(error);
}

bool endorsed_pair(struct host *host, const struct peer *peer, uint64_t user,
                   struct pairing_wait *wait, struct error *error)
{
    struct endorsed_card *card = endorsed_card_of(peer);
    const struct identity *identity = find_unpaired(peer);

    if (!identity)
        return FAIL(error, ERROR_CODE(NOT_FOUND), "this host has no identity in the suite %s",
                    suite_name(peer->card->suite).text);
    if (!peer->pairings.task) {
        card->pairing_user = user;
        if (!pool_admits(host->pool, POOL_NEW, user, error) || !start(card, identity, error))
            return false;
    }
    list_append(&card->pairing_waits, &wait->link);
    return true;
}
