/* A pairing: what one identity of ours shares with one card of its suite, without any message. */
#ifndef ISOKEX_AKE_PAIRING_H
#define ISOKEX_AKE_PAIRING_H

#include "crypto/ake/identity.h"

#define PAIR_SECRET_BYTES HASH_BYTES
#define GATE_BYTES HASH_BYTES

/* It holds no pointers, and is as secret as the identity. A host with two identities in a suite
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

/* The same from the classical component alone, with no group action. It serves only as the gate of
 * handshakes with endorsed peers. It validates the classical key and no other: the card must also
 * pass card_validation_start before a handshake uses it. */
bool classical_pairing_start(struct job_list *list, const struct identity *identity,
                             const struct card *peer, const uint8_t seed[JOB_SEED_BYTES],
                             struct fault *fault);
bool classical_pairing_finish(struct pairing *pairing, const struct identity *identity,
                              const struct card *peer, const struct job_list *list,
                              struct fault *fault);

/* Fails for a suite that has no classical component, and so cannot be endorsed. */
bool classical_require(struct suite suite, struct fault *fault);

/* Validates every key of the card, with no secret and no group action. */
bool card_validation_start(struct job_list *list, const struct card *card,
                           const uint8_t seed[JOB_SEED_BYTES], struct fault *fault);
bool card_validation_finish(const struct job_list *list, struct fault *fault);

/* Rebuilds it from a secret that pairing_finish gave for the same two cards. Costs one hash. */
void pairing_restore(struct pairing *pairing, const struct identity *identity,
                     const struct card *peer, const uint8_t secret[PAIR_SECRET_BYTES]);

/* Fails, and names both suites, if they differ. */
bool suites_check_equal(const struct identity *identity, const struct card *peer,
                        struct fault *fault);

#endif
