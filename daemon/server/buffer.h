/* A queue of bytes that may hold keys: they are wiped as they leave. All zeros is empty, and an
 * empty buffer holds no memory. */
#ifndef ISOKEX_SERVER_BUFFER_H
#define ISOKEX_SERVER_BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *memory;
    size_t capacity;
    uint8_t *bytes; /* The front of the queue. */
    size_t size;
};

/* Adds size > 0 bytes at the back, for the caller to fill. NULL if out of memory. */
uint8_t *buffer_extend(struct buffer *buffer, size_t size);

/* Drops bytes from the front. */
void buffer_consume(struct buffer *buffer, size_t size);

#endif
