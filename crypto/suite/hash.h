/* The protocol's two hashes (docs/protocol.md, "Hashing"):
 *
 *     H(label; fields)      = BLAKE2b-512(enc("isokex1", label, fields))
 *     F(key, label; fields) = the same, keyed
 *
 * Each writes the first `size` (at most 64) bytes. The output may alias any input. */
#ifndef ISOKEX_SUITE_HASH_H
#define ISOKEX_SUITE_HASH_H

#include <stdbool.h>

#include "crypto/suite/span.h"

#define HASH_BYTES 64

/* F, or H if the key is empty. A key has at most 64 bytes. */
void hash_fields(uint8_t *out, size_t size, struct span key, const char *label,
                 const struct span *fields, size_t count);

#define HASH_F(out, size, key, label, ...)                                                         \
    hash_fields(out, size, key, label, (const struct span[]){__VA_ARGS__},                         \
                sizeof((const struct span[]){__VA_ARGS__}) / sizeof(struct span))
#define HASH_H(out, size, label, ...) HASH_F(out, size, NO_SPAN, label, __VA_ARGS__)

/* Writes enc(fields) at `end`, and returns the new end. Each field follows its 4-byte length. */
#define FIELD_BYTES(size) (4 + (size))
uint8_t *fields_append(uint8_t *end, const struct span *fields, size_t count);

/* Compares in constant time, and makes only the verdict public. */
bool tags_match(const uint8_t *a, const uint8_t *b, size_t size);

#endif
