#include "daemon/server/buffer.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    size_t room = 0;

    if (buffer->memory)
        room = buffer->capacity - (size_t)(buffer->bytes - buffer->memory) - buffer->size;
    if (size > room) {
        /* Not realloc, which would leave an unwiped copy behind. */
        size_t kept = buffer->size, capacity = 2 * kept + size;
        uint8_t *memory = malloc(capacity);

        if (!memory)
            return NULL;
        if (kept > 0)
            memcpy(memory, buffer->bytes, kept);
        buffer_consume(buffer, kept);
        *buffer = (struct buffer){memory, capacity, memory, kept};
    }
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    if (size > 0) {
        sodium_memzero(buffer->bytes, size);
        buffer->bytes += size;
        buffer->size -= size;
    }
    if (buffer->size == 0) {
        free(buffer->memory);
        *buffer = (struct buffer){0};
    }
}
