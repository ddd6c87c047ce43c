/* The FIPS 202 sponges. Absorb any number of times, then squeeze any number of times.
 * SHAKE256 over a seed is also how the schemes draw their coins, which are their random bytes.
 * Wipe a sponge that held a secret. */
#ifndef ISOKEX_BASE_KECCAK_H
#define ISOKEX_BASE_KECCAK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAKE128_RATE 168

enum keccak_function {
    SHAKE128,
    SHAKE256,
    SHA3_256,
    SHA3_512,
};

/* The size of a block, in bytes. */
static inline size_t keccak_rate(enum keccak_function function)
{
    return function == SHAKE128 ? SHAKE128_RATE : function == SHA3_512 ? 72 : 136;
}

/* The byte that follows the input: the bits that name the function, and the padding's first. */
static inline uint8_t keccak_suffix(enum keccak_function function)
{
    return function == SHAKE128 || function == SHAKE256 ? 0x1f : 0x06;
}

struct keccak {
    uint64_t lanes[25];
    size_t rate, position; /* In bytes. */
    uint8_t suffix;
    bool squeezing;
};

void keccak_init(struct keccak *sponge, enum keccak_function function);
void keccak_absorb(struct keccak *sponge, const void *input, size_t size);
void keccak_squeeze(struct keccak *sponge, void *output, size_t size);

/* The next eight bytes of output, little-endian. */
uint64_t keccak_squeeze_word(struct keccak *sponge);

/* output = function(first || second). The output may alias either input. */
void keccak_hash(void *output, size_t output_size, enum keccak_function function, const void *first,
                 size_t first_size, const void *second, size_t second_size);

#endif
