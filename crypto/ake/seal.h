/* Sealed keys: a key for a known peer in one message, the envelope (docs/protocol.md, "Sealed
 * keys"). Both directions have the shape that crypto/suite/job.h describes, and keep no key.
 *
 *     sender      seal_start, the jobs, seal_finish
 *     recipient   envelope_read, envelope_passes_gate under each identity in its suite,
 *                 envelope_check_terms, unseal_start, the jobs, unseal_finish
 *
 * The caller must apply service policy, refuse insecure suites, and look up the identity and the
 * card again before a finish. */
#ifndef ISOKEX_AKE_SEAL_H
#define ISOKEX_AKE_SEAL_H

#include "crypto/ake/handshake.h"

#define ENVELOPE_EXPIRY_BYTES 8
#define ENVELOPE_LENGTH_BYTES 4
#define ENVELOPE_CONFIRMATION_BYTES 16
#define ENVELOPE_BYTES(ciphertext_bytes)                                                           \
    (HEADER_BYTES + FINGERPRINT_PREFIX_BYTES + ENVELOPE_EXPIRY_BYTES + ENVELOPE_LENGTH_BYTES +     \
     NONCE_BYTES + (ciphertext_bytes) + ENVELOPE_CONFIRMATION_BYTES + GATE_MAC_BYTES)
#define ENVELOPE_MAX_BYTES ENVELOPE_BYTES(SUITE_MAX_CIPHERTEXT_BYTES)

/* This host and the other, whichever of them is the sender. Borrowed for the call only. */
struct seal_ends {
    const struct identity *identity;
    const struct card *peer;
    const struct pairing *pairing; /* Of those two. */
    const uint8_t *context;        /* CONTEXT_BYTES, from context_hash with PURPOSE_SEAL. */
};

/* All of it is public. What envelope_read gives is only a claim until it has passed the gate. */
struct envelope {
    struct suite suite;
    uint8_t sender[FINGERPRINT_PREFIX_BYTES];
    uint64_t expiry; /* The first Unix second in which it no longer opens, or 0 for never. */
    uint32_t key_length;
    size_t size;
    uint8_t bytes[ENVELOPE_MAX_BYTES];
};

/* The gate does not cover the confirmation, and computing that takes a decapsulation. So a
 * recipient remembers the right confirmation of the bodies that it has lately decapsulated, and
 * refuses their altered copies with hashes alone. It starts as zeros. One thread uses it. */
#define CONFIRMATION_SLOTS 1024
struct confirmations {
    struct confirmation_slot {
        uint8_t th[HASH_BYTES / 2];
        /* Not public if a forger made the body. It reveals nothing of the key. */
        uint8_t right[ENVELOPE_CONFIRMATION_BYTES];
    } slots[CONFIRMATION_SLOTS];
};

/* Refuses a suite whose pair secret is public, since nothing would prove the sender. */
bool seal_check_suite(struct suite suite, struct fault *fault);

bool seal_start(struct job_list *list, struct ake_host *host, const struct seal_ends *ends,
                struct fault *fault);

/* Takes envelope->expiry and envelope->key_length as given, and fills in the rest. */
bool seal_finish(struct ake_result *result, struct envelope *envelope, struct ake_host *host,
                 const struct seal_ends *ends, const struct job_list *list, struct fault *fault);

/* Checks the header, the suite and the exact size, and copies the bytes. */
bool envelope_read(struct envelope *envelope, struct span bytes, struct fault *fault);

/* Whether its body is from this peer, for this identity and context. Costs two hashes. */
bool envelope_passes_gate(const struct envelope *envelope, const struct seal_ends *ends);

/* Checks the expiry against `now`, in Unix seconds (FAULT_REVOKED), and then that the key's length
 * is in range, and is `key_length` unless that is 0. */
bool envelope_check_terms(const struct envelope *envelope, uint64_t now, uint32_t key_length,
                          struct fault *fault);

/* Both need an envelope that has passed the gate for these ends. A finish that fails leaves no
 * secret in the result. */
bool unseal_start(struct job_list *list, struct ake_host *host, const struct confirmations *known,
                  const struct envelope *envelope, const struct seal_ends *ends,
                  struct fault *fault);
bool unseal_finish(struct ake_result *result, struct confirmations *known,
                   const struct envelope *envelope, const struct seal_ends *ends,
                   const struct job_list *list, struct fault *fault);

#endif
