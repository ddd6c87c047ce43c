/* The bytes of an endorsement (docs/protocol.md, "Endorsements"). The command writes them, and the
 * daemon reads them. Nothing here checks the card, the chain or the signature. */
#ifndef ISOKEX_COMMON_ENDORSEMENT_H
#define ISOKEX_COMMON_ENDORSEMENT_H

#include <stddef.h>
#include <stdint.h>

#define ENDORSEMENT_MAX_BYTES 49152
#define ENDORSEMENT_MAX_CHAIN_BYTES 32768

/* It points into the bytes that it was read from. */
struct endorsement {
    uint64_t issued, expires; /* Unix seconds. */
    const char *card;         /* One line, without an address and without a NUL. */
    size_t card_size;
    const uint8_t *chain; /* Certificates in DER, end to end, the leaf first. */
    size_t chain_size;
    const uint8_t *signature;
    size_t signature_size;
};

/* Returns NULL, or what is wrong, as a clause to follow "the endorsement ". */
const char *endorsement_parse(struct endorsement *endorsement, const uint8_t *bytes, size_t size);

#endif
