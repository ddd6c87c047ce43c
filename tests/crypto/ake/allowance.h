/* How many bytes each operation may declassify, and why. A scheme and job_run both declassify what
 * is sent, so it may count twice. Validations, actions and drawing CSIDH keys count nothing here:
 * see stand_ins.c. */
#ifndef ISOKEX_TESTS_CRYPTO_AKE_ALLOWANCE_H
#define ISOKEX_TESTS_CRYPTO_AKE_ALLOWANCE_H

#include "crypto/ake/flows.h"
#include "crypto/base/ct.h"

#define VERDICT sizeof(ct_mask)

size_t allowance_for_keygen(struct kem kem);
size_t allowance_for_encaps(struct kem kem, bool key_was_validated);
size_t allowance_for_decaps(struct kem kem);
size_t allowance_for_reading_a_secret_key(struct kem kem);
size_t allowance_for_pairing(struct kem kem);

/* Both ends together, where the responder has one peer and no ML-DSA. */
size_t allowance_for_handshake(enum flow flow, struct suite suite);

#endif
