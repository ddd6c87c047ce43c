/* The form in which secret keys are stored (docs/protocol.md, "Stored keys"):
 *
 *     magic || le32(version) || enc(suite name, key space, KEM secret key, more...) || checksum
 */
#ifndef ISOKEX_SUITE_STORED_KEY_H
#define ISOKEX_SUITE_STORED_KEY_H

#include "crypto/suite/scheme.h"

#define STORED_MAGIC_BYTES 8
#define STORED_CHECKSUM_BYTES 16
#define STORED_FRAME_BYTES (STORED_MAGIC_BYTES + 4 + STORED_CHECKSUM_BYTES)
#define STORED_MAX_MORE 6

/* The largest size, without the fields in `more`. */
#define STORED_MAX_BYTES                                                                           \
    (STORED_FRAME_BYTES + FIELD_BYTES(SUITE_MAX_NAME_BYTES) +                                      \
     FIELD_BYTES(CSIDH_SPACE_NAME_BYTES) + FIELD_BYTES(SUITE_MAX_SECRET_BYTES))

struct stored_format {
    char magic[STORED_MAGIC_BYTES + 1];
    const char *noun; /* For faults. */
    size_t more_count;
};

struct stored_key {
    struct suite suite;
    const struct csidh_space *space;
    struct span kem_secret;
    struct span more[STORED_MAX_MORE];
};

/* Returns the size. */
size_t stored_write(uint8_t *out, const struct stored_format *format, const struct stored_key *key);

/* Checks everything but the sizes of the fields in `more`. The spans point into `stored`. */
bool stored_read(struct stored_key *key, const struct stored_format *format, struct span stored,
                 struct fault *fault);

#endif
