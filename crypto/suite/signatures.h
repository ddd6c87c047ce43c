/* The signature schemes of an identity, which only the flow sigma-i uses. */
#ifndef ISOKEX_SUITE_SIGNATURES_H
#define ISOKEX_SUITE_SIGNATURES_H

#include "crypto/suite/provider.h"
#include "crypto/suite/scheme.h"

#define SIGNING_SEED_BYTES 32 /* The secret key of either. */
#define ED25519_PUBLIC_BYTES 32
#define ED25519_SIGNATURE_BYTES 64
#define SIGNING_MAX_PUBLIC_BYTES (ED25519_PUBLIC_BYTES + MLDSA_PUBLIC_BYTES)
#define SIGNATURE_BYTES(with_mldsa)                                                                \
    (ED25519_SIGNATURE_BYTES + (size_t)(with_mldsa)*MLDSA_SIGNATURE_BYTES)

/* An identity has the first, or both. Keys and signatures join them in this order. */
enum {
    ED25519,
    MLDSA65,
    SIGNATURE_SCHEMES
};
#define SIGNATURE_COUNT(with_mldsa) ((size_t)1 + (with_mldsa))

extern const struct scheme signature_schemes[SIGNATURE_SCHEMES];

#endif
