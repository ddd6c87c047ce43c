/* The bytes of an endorsement (docs/protocol.md, "Endorsements"). The command writes them, and the
 * daemon reads them. Nothing here checks the card, the chain or the signature. */
#ifndef ISOKEX_COMMON_ENDORSEMENT_H
#define ISOKEX_COMMON_ENDORSEMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENDORSEMENT_MAX_BYTES 49152
#define ENDORSEMENT_MAX_CHAIN_BYTES 32768
#define ENDORSEMENT_MAX_CERTIFICATES 8

/* How far an issue time may lie ahead of the clock that checks it. */
#define ENDORSEMENT_SKEW_SECONDS 300

/* It points into the bytes that it was read from. */
struct endorsement {
    uint64_t issued, expires; /* Unix seconds. At `expires` it no longer holds. */
    const char *card;         /* One line, without an address and without a NUL. */
    size_t card_size;
    const uint8_t *chain; /* Certificates in DER, end to end, the leaf first. */
    size_t chain_size;
    const uint8_t *signature;
    size_t signature_size;
};

/* Returns NULL, or what is wrong, as a clause to follow "the endorsement ". */
const char *endorsement_parse(struct endorsement *endorsement, const uint8_t *bytes, size_t size);

/* These two return bytes from malloc, or NULL, and check no limit. The second gives what the leaf's
 * key signs: a label, and then every field but the signature. */
uint8_t *endorsement_encode(size_t *size, const struct endorsement *endorsement);
uint8_t *endorsement_signed_bytes(size_t *size, const struct endorsement *endorsement);

/* Whether a host of this name can be endorsed: it is a valid name, in lower case. */
bool endorsement_allows_name(const char *name);

struct utc_time {
    char text[32];
};

/* For messages, as "2031-07-04 09:30:00 UTC". The text lasts until the end of the statement. */
struct utc_time utc_time(uint64_t unix_seconds);

#endif
