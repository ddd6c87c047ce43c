/* What crypto/suite knows of each scheme: its name, its sizes and its cost. */
#ifndef ISOKEX_SUITE_SCHEME_H
#define ISOKEX_SUITE_SCHEME_H

#include "crypto/sike/sike.h"
#include "crypto/suite/hash.h"
#include "crypto/suite/suite.h"

#define X25519_BYTES 32
#define CSIDH_TAG_BYTES 32
#define COMPONENT_SHARED_BYTES 32
#define SIGNING_SEED_BYTES 32
#define ED25519_PUBLIC_BYTES 32
#define ED25519_SIGNATURE_BYTES 64

enum family {
    FAMILY_X25519,
    FAMILY_CSIDH,
    FAMILY_MLKEM,
    FAMILY_SIKE,
    FAMILY_ED25519,
    FAMILY_MLDSA,
};

struct scheme_facts {
    const char *name;
    enum family family;
    enum standing standing;
    uint32_t microseconds; /* Of a typical job. */
    const struct csidh_set *csidh;
    const struct sike_set *sike;
};

extern const struct scheme_facts schemes[SCHEME_COUNT];

struct scheme_sizes {
    size_t public_key;
    size_t secret_key;
    size_t public_offset; /* A KEM's secret key holds its public key here. */
    size_t ciphertext;    /* Or the signature. */
    size_t shared;
};

/* The one-time form differs only for SIKE, where it is plain SIDH. */
struct scheme_sizes scheme_sizes(enum scheme scheme, bool one_time);

/* A suite in its static or its one-time form. */
struct kem {
    struct suite suite;
    bool one_time;
    size_t count;
    enum scheme components[SUITE_MAX_COMPONENTS]; /* In the order of their bits. */
    size_t public_bytes, secret_bytes, ciphertext_bytes, shared_bytes;
};

struct kem kem_of(struct suite suite, bool one_time);

/* Whether a word is this name, in any case and with any blanks around it. */
bool word_is(struct span word, const char *name);

/* Splits at '+' and sets the bit of each scheme named. `what` is the noun for a fault. */
bool schemes_parse(uint32_t *bits, struct span text, enum scheme first, enum scheme last,
                   const char *what, struct fault *fault);

#endif
