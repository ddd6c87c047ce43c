/* Our own long-term keys. */
#ifndef ISOKEX_AKE_IDENTITY_H
#define ISOKEX_AKE_IDENTITY_H

#include "crypto/ake/card.h"
#include "crypto/suite/stored_key.h"

/* An identity's seeds are the secret key of each signature scheme, and then the two secrets that
 * crypto/ake/hedge.h mixes into its randomness. They are stored in this order. */
enum {
    TWIST1 = SIGNATURE_SCHEMES,
    TWIST2,
    IDENTITY_SEEDS
};

#define IDENTITY_MAX_STORED_BYTES                                                                  \
    (STORED_MAX_BYTES + FIELD_BYTES(NAME_MAX_LENGTH) + FIELD_BYTES(SIGNING_MAX_PUBLIC_BYTES) +     \
     IDENTITY_SEEDS * FIELD_BYTES(SIGNING_SEED_BYTES))

/* The caller allocates it, so that it can sit in locked memory. Read-only once made. */
struct identity {
    struct card *card;               /* Owned. */
    const struct csidh_space *space; /* NULL in a suite without CSIDH. */
    uint8_t seeds[IDENTITY_SEEDS][SIGNING_SEED_BYTES];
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

/* Costs only hashes. The fault is FAULT_UNSUPPORTED if a newer version of isokex wrote it, and
 * FAULT_INVALID if it is damaged. */
bool identity_load(struct identity *identity, struct span stored, struct fault *fault);

/* Frees the card and wipes the rest. Takes an identity that is all zeros. */
void identity_clear(struct identity *identity);

/* Its secret key in the layout of crypto/suite/kem.h. */
struct span identity_kem_secret(const struct identity *identity);

/* Fails, and says that `what` needs ML-DSA, in a build without it. */
bool mldsa_require(const char *what, struct fault *fault);

#endif
