/* The cards that this host trusts, and the secret that it shares with each. Loop thread only.
 * A pointer lasts until host_generation next rises. Across turns of the loop, keep a fingerprint.
 */
#ifndef ISOKEX_TRUST_PEERS_H
#define ISOKEX_TRUST_PEERS_H

#include "daemon/trust/identities.h"
#include "daemon/util/error.h"

#define CARDS_PER_NAME 2

/* One card. A name has two during a rotation. */
struct peer {
    struct card *card;
    char *address; /* HOST:PORT, or NULL. */
};

/* The name's newest card, or NULL. */
const struct peer *peers_find(const struct host *host, const char *name);

/* The name's cards, newest first; NULL past the last. */
const struct peer *peers_find_nth(const struct host *host, const char *name, size_t index);

const struct peer *peers_find_fingerprint(const struct host *host, const uint8_t *fingerprint);

/* Every card: pass NULL for the first. NULL past the last. */
const struct peer *peers_next(const struct host *host, const struct peer *previous);

/* Names, not cards. */
size_t peers_count(const struct host *host);

/* What this identity shares with the card. NULL if their suites differ, or until it is computed. */
const struct pairing *peer_pairing(const struct peer *peer, const struct identity *identity);

/* Whether it has any pairing, which shows that its keys are valid. */
bool peer_is_paired(const struct peer *peer);

/* For an initiator and for nike: the name's newest card, and our older identity in its suite, whose
 * peer_pairing is then not NULL. Otherwise the error says what is missing: BUSY while the pair
 * secret is being computed, which moves it to the front of the queue. */
bool peers_choose(struct host *host, const char *name, const struct peer **peer,
                  const struct identity **identity, struct error *error);

#endif
