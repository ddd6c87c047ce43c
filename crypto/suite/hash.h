/* The protocol's two hashes (docs/protocol.md, "Hashing"):
 *
 *     H(label; fields)      = BLAKE2b-512(enc("isokex1", label, fields))
 *     F(key, label; fields) = the same, keyed
 *
 * Each writes the first `size` (at most 64) bytes. The output may alias any input. */
#ifndef ISOKEX_SUITE_HASH_H
#define ISOKEX_SUITE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HASH_BYTES 64

/* Borrowed bytes. An absent field is {NULL, 0}. */
struct span {
    const uint8_t *bytes;
    size_t size;
};

#define SPAN(bytes, size) ((struct span){(const uint8_t *)(bytes), (size)})
#define SPAN_OF(array) SPAN(array, sizeof(array))
#define NO_SPAN SPAN(NULL, 0)

static inline struct span span_of_text(const char *text)
{
    return SPAN(text, strlen(text));
}

/* Removes the first `size` bytes from a span that has them, and returns them. */
static inline struct span span_take(struct span *span, size_t size)
{
    struct span head = SPAN(span->bytes, size);

    *span = SPAN(span->bytes + size, span->size - size);
    return head;
}

static inline void store_le(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

static inline uint32_t load_le32(const uint8_t bytes[4])
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* F, or H if the key is empty. A key has at most 64 bytes. */
void hash_fields(uint8_t *out, size_t size, struct span key, const char *label,
                 const struct span *fields, size_t count);

#define HASH_F(out, size, key, label, ...)                                                         \
    hash_fields(out, size, key, label, (const struct span[]){__VA_ARGS__},                         \
                sizeof((const struct span[]){__VA_ARGS__}) / sizeof(struct span))
#define HASH_H(out, size, label, ...) HASH_F(out, size, NO_SPAN, label, __VA_ARGS__)

/* Both write at `end` and return the new end: the bytes themselves, or enc(fields). */
uint8_t *span_append(uint8_t *end, struct span span);
uint8_t *fields_append(uint8_t *end, const struct span *fields, size_t count);

/* Compares in constant time, and makes only the verdict public. */
bool tags_match(const uint8_t *a, const uint8_t *b, size_t size);

#endif
