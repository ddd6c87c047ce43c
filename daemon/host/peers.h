/* The cards that this host trusts, and the secret that it shares with each. Loop thread only. */
#ifndef ISOKEX_HOST_PEERS_H
#define ISOKEX_HOST_PEERS_H

#include "crypto/ake/identity.h"
#include "daemon/host/identities.h"
#include "daemon/util/error.h"
#include "daemon/util/list.h"
#include "daemon/util/table.h"

/* What one of our identities shares with one card. It never changes, and lasts as long as its peer
 * does, unless the identity is retired: copy what a worker needs. */
struct pairing {
    struct identity *identity; /* NULL in an empty slot. */
    struct ake_pair *pair;     /* In secret memory. NULL until it has been computed. */
};

/* One card. A name has two during a rotation. */
struct peer {
    struct ake_card card; /* Never changes, so workers may read it while the peer is held. */
    char *address;        /* HOST:PORT or NULL. A reload or `peer add` may replace it. */
    bool revoked;         /* It lives on only for those who hold it. */

    /* The rest is private to daemon/host. */
    unsigned references;
    struct pairing pairings[IDENTITIES_PER_SUITE];
    struct list link;
    struct table_node by_name, by_fingerprint;
};

struct peer *peer_hold(struct peer *peer);

/* NULL is fine. */
void peer_release(struct peer *peer);

/* The name's newest card, or NULL. */
struct peer *peers_find(const struct host *host, const char *name);

/* The name's cards, newest first; NULL past the last. */
struct peer *peers_find_nth(const struct host *host, const char *name, size_t index);

struct peer *peers_find_fingerprint(const struct host *host, const uint8_t *fingerprint);

/* Every card: pass NULL for the first. NULL past the last. */
struct peer *peers_next(const struct host *host, const struct peer *previous);

size_t peers_count(const struct host *host);

/* The secret that this identity shares with the card. NULL if their suites differ, if either is
 * gone, or if it is still being computed. */
const struct ake_pair *peer_pair(const struct peer *peer, const struct identity *identity);

/* For an initiator and for nike: the name's newest card, and our older identity in its suite, whose
 * peer_pair is then not NULL. Neither is held. Otherwise the error says what is missing: BUSY while
 * the pair secret is being computed, which moves it to the front of the queue. */
bool peers_choose(struct host *host, const char *name, struct peer **peer,
                  struct identity **identity, struct error *error);

#endif
