/* The layout of a handshake message: header || core fields || auth || the gate's MAC. */
#ifndef ISOKEX_AKE_MESSAGE_H
#define ISOKEX_AKE_MESSAGE_H

#include "crypto/ake/card.h"
#include "crypto/ake/flow_shape.h"

#define HEADER_BYTES 8
#define NONCE_BYTES 32
#define GATE_MAC_BYTES 16

/* Messages 2 and 3 have an auth field. It is a confirmation, or in sigma-i a sealed proof: a
 * fingerprint, the signatures, a MAC, and the seal's tag. */
#define CONFIRMATION_BYTES 32
#define PROOF_MAC_BYTES 32
#define PROOF_SEAL_BYTES 16
#define SEALED_PROOF_BYTES(with_mldsa)                                                             \
    (FINGERPRINT_BYTES + SIGNATURE_BYTES(with_mldsa) + PROOF_MAC_BYTES + PROOF_SEAL_BYTES)

/* A message has two keys or ciphertexts and a confirmation, or one of them and a proof. */
#define HANDSHAKE_MAX_MESSAGE_BYTES                                                                \
    (HEADER_BYTES + NONCE_BYTES + SUITE_MAX_SENT_BYTES +                                           \
     LARGER_OF(SUITE_MAX_SENT_BYTES + CONFIRMATION_BYTES, SEALED_PROOF_BYTES(true)) +              \
     GATE_MAC_BYTES)

/* The size of the header, nonce, keys and ciphertexts of message 1, 2 or 3. */
size_t message_core_bytes(enum flow flow, struct suite suite, unsigned number);

/* Returns the end of the header. */
uint8_t *message_write_header(uint8_t *header, enum flow flow, struct suite suite, unsigned number);

/* Checks the header, and that the length is right for the suite that it names. If *suite has an id
 * other than 0, that suite is required. Otherwise *suite gets the header's. */
bool message_check(struct suite *suite, struct span message, enum flow flow, unsigned number,
                   struct fault *fault);

#endif
