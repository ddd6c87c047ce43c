/* A card in the cache from inside: what endorsed.c shares with endorsed_pairing.c. */
#ifndef ISOKEX_TRUST_ENDORSED_CARD_H
#define ISOKEX_TRUST_ENDORSED_CARD_H

#include "daemon/trust/endorsed.h"

struct endorsed_card {
    struct peer peer; /* Its card is the claim's. Its link is in the order of last use. */
    struct claim *claim;
    struct list unjudged; /* Linked while it waits for a verdict after a reload. */

    struct list pairing_waits;
    uint64_t pairing_user;
};

static inline struct endorsed_card *endorsed_card_of(const struct peer *peer)
{
    return container_of(peer, struct endorsed_card, peer);
}

/* Wipes the card's pairings with identities that the host no longer has. */
void endorsed_prune_pairings(struct endorsed_card *card);

/* Wipes them all, stops the work on them, and fails whoever waits. */
void endorsed_drop_pairings(struct endorsed_card *card);

#endif
