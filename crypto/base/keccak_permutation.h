/* Keccak-f[1600], for the sponges. A state is 25 words, with FIPS 202's lane (x, y) at x + 5y. */
#ifndef ISOKEX_BASE_KECCAK_PERMUTATION_H
#define ISOKEX_BASE_KECCAK_PERMUTATION_H

#include <stdint.h>
#include <string.h>

#define KECCAK_WORDS 25

void keccak_permute(uint64_t *state);

/* These two need CPU_AVX2. The second permutes four states, with word i of state j at 4i + j, and
 * needs them aligned to 32 bytes. */
void keccak_permute_bmi(uint64_t *state);
void keccak_permute_four(uint64_t *state);

/* Converts either way between a word and the same eight bytes in Keccak's order, lowest first. */
static inline uint64_t keccak_byte_order(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

static inline uint64_t keccak_load(const uint8_t bytes[8])
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return keccak_byte_order(word);
}

static inline void keccak_store(uint8_t bytes[8], uint64_t word)
{
    word = keccak_byte_order(word);
    memcpy(bytes, &word, sizeof word);
}

#endif
