#include "crypto/base/ct.h"

#include <string.h>

ct_mask ct_bytes_equal(const void *a, const void *b, size_t size)
{
    const uint8_t *left = a, *right = b;
    uint64_t difference = 0, words[2];
    size_t i = 0;

    for (; i + 8 <= size; i += 8) {
        memcpy(&words[0], left + i, 8);
        memcpy(&words[1], right + i, 8);
        difference = ct_barrier(difference | (words[0] ^ words[1]));
    }
    for (; i < size; i++)
        difference = ct_barrier(difference | (uint64_t)(left[i] ^ right[i]));
    return ct_is_zero(difference);
}

void ct_bytes_move(void *target, const void *source, size_t size, ct_mask condition)
{
    uint8_t *to = target;
    const uint8_t *from = source;

    for (size_t i = 0; i < size; i++)
        to[i] = (uint8_t)ct_select(condition, from[i], to[i]);
}

void wipe(void *bytes, size_t size)
{
    if (size == 0)
        return;
    memset(bytes, 0, size);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}
