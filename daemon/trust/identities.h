/* This host's identities: one for each suite, or two during a rotation. Loop thread only.
 * A pointer lasts until host_generation next rises. Across turns of the loop, keep a fingerprint.
 */
#ifndef ISOKEX_TRUST_IDENTITIES_H
#define ISOKEX_TRUST_IDENTITIES_H

#include "crypto/ake/identity.h"
#include "proto/isokex.pb-c.h"

struct host;

#define MAX_IDENTITIES 32
#define IDENTITIES_PER_SUITE 2

/* Index 0 is of the host's first suite. Within a suite the older comes first. NULL past the end. */
const struct identity *identities_at(const struct host *host, size_t index);

/* Index 0 is the older, which initiates, signs and does nike. NULL past the last. */
const struct identity *identities_in_suite(const struct host *host, struct suite suite,
                                           size_t index);

const struct identity *identities_find(const struct host *host, const uint8_t *fingerprint);

/* For a handshake that is already open: also finds a retired identity, which stays in memory while
 * any handshake uses it, so that retiring one fails no caller. */
const struct identity *identities_find_recent(const struct host *host, const uint8_t *fingerprint);

/* The messages for `status` and `identity list`. They point into this and into the identities.
 * A new identity is left out until it can answer every peer. */
struct identity_messages {
    Isokex__Identity *pointers[MAX_IDENTITIES];
    size_t count;
    Isokex__Identity messages[MAX_IDENTITIES];
    struct suite_name suites[MAX_IDENTITIES];
};

void identities_describe(struct identity_messages *messages, const struct host *host);

#endif
