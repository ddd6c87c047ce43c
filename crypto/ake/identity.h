/* Our own long-term keys, and what they share with one peer. */
#ifndef ISOKEX_AKE_IDENTITY_H
#define ISOKEX_AKE_IDENTITY_H

#include "crypto/ake/card.h"
#include "crypto/suite/job.h"

#define IDENTITY_MAX_STORED_BYTES 6144
#define PAIR_SECRET_BYTES HASH_BYTES
#define GATE_BYTES HASH_BYTES

/* The caller places it, so that it can sit in locked memory. Read-only once made. */
struct identity {
    struct card *card;               /* Owned. */
    const struct csidh_space *space; /* NULL in a suite without CSIDH. */
    uint8_t twist1[32], twist2[32];  /* The secrets that hedge its coins. */
    uint8_t ed25519_seed[32], mldsa_seed[32];
    uint8_t kem_secret[SUITE_MAX_SECRET_BYTES];
};

/* Reads "ed25519" or "ed25519+mldsa65", in any case and order. */
bool identity_parse_signing(bool *with_mldsa, const char *text, struct fault *fault);

/* Creation has the shape that crypto/suite/job.h describes. A NULL key space means the default.
 * `seed` is fresh system randomness. The finish also fails on a bad name. */
bool identity_create_start(struct job_list *list, struct suite suite, const char *key_space,
                           bool with_mldsa, const uint8_t seed[JOB_SEED_BYTES],
                           struct fault *fault);
bool identity_create_finish(struct identity *identity, const char *name,
                            const struct job_list *list, struct fault *fault);

/* The secret, versioned form, which names the suite and key space and ends in a checksum.
 * Returns its size. */
size_t identity_store(uint8_t stored[IDENTITY_MAX_STORED_BYTES], const struct identity *identity);

/* Does only hashes. FAULT_UNSUPPORTED means a newer version's, FAULT_INVALID a damaged one. */
bool identity_load(struct identity *identity, struct span stored, struct fault *fault);

/* Frees the card and wipes the rest. Takes an identity that is all zeros. */
void identity_clear(struct identity *identity);

/* What one identity of ours shares with one card of its suite. Holding one shows that the card's
 * keys were validated, which is why every flow asks for it. A plain value, as secret as the
 * identity. A host with two identities in a suite keeps two for each card. */
struct pairing {
    uint8_t secret[PAIR_SECRET_BYTES];
    uint8_t gate[GATE_BYTES]; /* Of the fsxy and bcnp handshakes that the peer initiates. */
};

/* Validates every key of the card and computes the pair secret: at most one group action.
 * Refuses another suite, and a card that holds a key of this identity. */
bool pairing_start(struct job_list *list, const struct identity *identity, const struct card *peer,
                   const uint8_t seed[JOB_SEED_BYTES], struct fault *fault);
bool pairing_finish(struct pairing *pairing, const struct identity *identity,
                    const struct card *peer, const struct job_list *list, struct fault *fault);

/* From a secret that pairing_finish gave for these same two fingerprints. Costs one hash. */
void pairing_restore(struct pairing *pairing, const struct identity *identity,
                     const struct card *peer, const uint8_t secret[PAIR_SECRET_BYTES]);

#endif
