/* This host's identities: one for each suite, or two during a rotation. Loop thread only. */
#ifndef ISOKEX_HOST_IDENTITIES_H
#define ISOKEX_HOST_IDENTITIES_H

#include "crypto/ake/identity.h"
#include "daemon/util/list.h"
#include "proto/isokex.pb-c.h"

#include <stdbool.h>
#include <stdint.h>

struct host;

#define MAX_IDENTITIES 16
#define IDENTITIES_PER_SUITE 2

struct identity {
    struct ake_identity *keys; /* In secret memory. Never changes, so workers may read it. */
    uint64_t created;          /* Seconds since 1970. */
    bool retired;              /* It lives on only for those who hold it. */
    unsigned references;
};

struct identity *identity_hold(struct identity *identity);

/* NULL is fine. */
void identity_release(struct identity *identity);

/* Index 0 is of the host's first suite. Within a suite the older comes first. NULL past the last. */
struct identity *identities_at(const struct host *host, size_t index);

/* Index 0 is the older, which initiates, signs and does nike. NULL past the last. */
struct identity *identities_in_suite(const struct host *host, uint32_t suite, size_t index);

/* The messages for `status` and `identity list`. They point into this and into the identities. */
struct identity_messages {
    Isokex__Identity *pointers[MAX_IDENTITIES];
    size_t count;
    Isokex__Identity messages[MAX_IDENTITIES];
    char suites[MAX_IDENTITIES][64];
};

void identities_describe(struct identity_messages *messages, const struct host *host);

#endif
