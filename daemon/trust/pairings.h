/* A pairing holds the secret that one of our identities shares with one peer's card. Pairings are
 * computed when a card or an identity arrives, and never when a message does. Loop thread only. */
#ifndef ISOKEX_TRUST_PAIRINGS_H
#define ISOKEX_TRUST_PAIRINGS_H

#include "crypto/ake/pairing.h"
#include "daemon/trust/identities.h"
#include "daemon/util/error.h"

struct peer;

/* The part of a struct peer that only pairings.c changes. */
struct peer_pairings {
    struct pairing_slot {
        const struct identity *identity; /* NULL in an empty slot. */
        struct pairing *pairing;         /* In secret memory. */
    } slots[IDENTITIES_PER_SUITE];
    bool invalid; /* The card's keys failed validation. */

    struct host *host;
    struct list link; /* In one of the lists of struct pairings, or in none. */
    bool is_waiting;
    struct pool_task *task;
    uint8_t task_identity[FINGERPRINT_BYTES];
    void (*settled)(void *owner, const struct error *error); /* See pairings_prepare. */
    void *owner;
};

/* So many pairings without CSIDH hold up no client for long. */
#define PAIRINGS_AT_ONCE 128

struct pairings *pairings_new(void);

/* The first starts on the pairings that are missing, and the second cancels the work under way. */
void pairings_open(struct host *host);
void pairings_close(struct host *host);

/* Whether some of those that were missing at the start are not made yet. */
bool pairings_are_starting(const struct host *host);

/* The listed cards that wait for a pairing, and all that are being worked on. */
size_t pairings_pending(const struct host *host);

/* What this identity shares with the card. NULL if their suites differ, or until it is computed. */
const struct pairing *peer_pairing(const struct peer *peer, const struct identity *identity);

/* Whether it has any pairing, which shows that its keys are valid. */
bool peer_is_paired(const struct peer *peer);

/* Whether it has a pairing with each of our identities in its suite. */
bool peer_is_ready(const struct peer *peer);

/* The card with which to start: the name's newest in a suite that this host has too. While it has
 * a card in another such suite, a suite is passed over if the peer may not have our card in it yet,
 * if prefer-suite names the other, or until its pairing is computed. Only this host's own files
 * decide, and never a failed handshake, so nobody on the network can force an older card.
 * NULL if the name has no pinned card. */
struct peer *pairings_preferred(const struct host *host, const char *name);

/* Whether the pinned card has its peer_pairing with this identity of its suite. The error is BUSY
 * while that is being computed, and the card then moves to the front of the queue. */
bool pairings_require(struct peer *peer, const struct identity *identity, struct error *error);

/* For an initiator, nike and seal: the preferred card, and our older identity in its suite, after
 * pairings_require. Otherwise the error says what is missing. */
bool pairings_choose(struct host *host, const char *name, const struct peer **peer,
                     const struct identity **identity, struct error *error);

/* Queues every pairing that is missing. Up to `at_once` that need no CSIDH are made right here. */
void pairings_catch_up(struct host *host, size_t at_once);

/* Hands waiting peers to the pool, as far as there is room. */
void pairings_advance(struct host *host);

/* Computes the pairings of a card that is not listed yet, ahead of the queue. Calls `settled`,
 * perhaps before it returns, with a NULL error once the card has them all. */
void pairings_prepare(struct peer *peer, void (*settled)(void *owner, const struct error *error),
                      void *owner);

/* Lists such a card, and queues its pairing with any identity that was made meanwhile. */
void pairings_adopt(struct peer *peer);

/* Copies a pairing that the peer lacks. False if memory is short. */
bool pairings_keep(struct peer *peer, const struct identity *identity,
                   const struct pairing *pairing);

/* Gives a listed card the pairings that it lacks and a copy of it has. False if memory is short. */
bool pairings_merge(struct peer *listed, const struct peer *copy);

void pairings_forget_peer(struct peer *peer);
void pairings_forget_identity(struct host *host, const struct identity *identity);

#endif
