/* Borrowed bytes, and the little-endian integers in them. */
#ifndef ISOKEX_SUITE_SPAN_H
#define ISOKEX_SUITE_SPAN_H

#include <stdint.h>
#include <string.h>

/* An absent field is {NULL, 0}. */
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

/* Copies the bytes to `end`, and returns the new end. */
static inline uint8_t *span_append(uint8_t *end, struct span span)
{
    if (span.size > 0)
        memcpy(end, span.bytes, span.size);
    return end + span.size;
}

/* Writes the value in `size` bytes, and returns those. */
static inline struct span store_le(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
    return SPAN(bytes, size);
}

/* The protocol's le32 and le64. The bytes last to the end of the enclosing block. */
#define SPAN_LE(size, value) store_le((uint8_t[size]){0}, size, value)

static inline uint32_t load_le32(const uint8_t bytes[4])
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

#endif
