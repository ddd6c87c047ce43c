/* A pairing: what one identity of ours shares with one card of its suite, without any message. */
#ifndef ISOKEX_AKE_PAIRING_H
#define ISOKEX_AKE_PAIRING_H

#include "crypto/ake/identity.h"

#define PAIR_SECRET_BYTES HASH_BYTES
#define GATE_BYTES HASH_BYTES

/* Holding one shows that the card's keys were validated, which is why every flow asks for it.
 * It holds no pointers, and is as secret as the identity. A host with two identities in a suite
 * keeps two for each card. */
struct pairing {
    uint8_t secret[PAIR_SECRET_BYTES];
    uint8_t
        gate[GATE_BYTES]; /* The MAC key of the fsxy and bcnp handshakes that the peer starts. */
};

/* Validates every key of the card and computes the pair secret: at most one group action.
 * Refuses another suite, and a card that holds a key of this identity. */
bool pairing_start(struct job_list *list, const struct identity *identity, const struct card *peer,
                   const uint8_t seed[JOB_SEED_BYTES], struct fault *fault);
bool pairing_finish(struct pairing *pairing, const struct identity *identity,
                    const struct card *peer, const struct job_list *list, struct fault *fault);

/* Rebuilds it from a secret that pairing_finish gave for the same two cards. Costs one hash. */
void pairing_restore(struct pairing *pairing, const struct identity *identity,
                     const struct card *peer, const uint8_t secret[PAIR_SECRET_BYTES]);

/* Fails, and names both suites, if they differ. */
bool suites_check_equal(const struct identity *identity, const struct card *peer,
                        struct fault *fault);

#endif
