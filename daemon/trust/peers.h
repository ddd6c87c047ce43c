/* The pinned cards: those of `peer add` and of the roster.
 * Loop thread only, except as change.h allows.
 * A pointer lasts until host_generation next rises. To keep one longer, keep its fingerprint.
 */
#ifndef ISOKEX_TRUST_PEERS_H
#define ISOKEX_TRUST_PEERS_H

#include "daemon/trust/pairings.h"
#include "daemon/trust/roster.h"

#define CARDS_PER_SUITE 2 /* Of one name. */
#define CARDS_PER_NAME 8

/* One card. A name has one for each of its suites, or two during a rotation. */
struct peer {
    struct card *card;
    char *address; /* HOST:PORT, or NULL. */
    struct roster_origin roster;
    struct peer_pairings pairings;
    uint64_t endorsed_until; /* Unix seconds, for a card of endorsed.h. 0 for a pinned one. */

    uint64_t serial; /* Of a name's cards, the newer has the higher. */
    struct list link;
    struct table_node by_name, by_fingerprint;
};

struct peers *peers_new(void);
void peers_free(struct peers *peers);

/* The name's newest card, or NULL. */
struct peer *peers_find(const struct host *host, const char *name);

/* The same, with an error for an unknown name. */
struct peer *peers_require(const struct host *host, const char *name, struct error *error);

/* The name's cards, newest first; NULL past the last. */
struct peer *peers_find_nth(const struct host *host, const char *name, size_t index);

/* The name's cards in this suite. */
size_t peers_count_in_suite(const struct host *host, const char *name, struct suite suite);

struct peer *peers_find_fingerprint(const struct host *host, const uint8_t *fingerprint);

/* By the first FINGERPRINT_PREFIX_BYTES of its fingerprint. */
struct peer *peers_find_prefix(const struct host *host, const uint8_t *prefix);

bool peers_have_name_in_any_case(const struct host *host, const char *name);

/* Every card: pass NULL for the first. NULL past the last. */
struct peer *peers_next(const struct host *host, const struct peer *previous);

/* The address of the name's newest card that has one, or NULL. */
const char *peers_address(const struct host *host, const char *name);

/* The first counts names. */
size_t peers_count(const struct host *host);
size_t peers_count_cards(const struct host *host);

/* Whether the address can be dialled. NULL and "" pass. peer_parse checks only its shape, so that a
 * stored card opens whatever address an earlier version let in. */
bool card_address_admit(const char *text, struct error *error);

/* From a card's text; not yet listed. `address`, unless it is empty, replaces the card's. */
struct peer *peer_parse(struct host *host, const char *text, size_t size, const char *address,
                        struct error *error);

/* Needs a peer that is not listed. On another thread than the loop's, the peer must neither have a
 * pairing nor wait for one. NULL is fine. */
void peer_free(struct peer *peer);

/* The first two make it its name's newest card. */
void peers_list(struct host *host, struct peer *peer);
void peers_make_newest(struct host *host, struct peer *peer);
void peers_unlist(struct host *host, struct peer *peer);

#endif
