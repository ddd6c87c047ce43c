/* meson.build compiles this once for each function of the header. It defines PERMUTE as the name,
 * and STATES as the number of states. */
#include "crypto/base/keccak_permutation.h"

#include "crypto/base/ct.h"
#include "crypto/base/keccak_tables.h"

#define UNROLLED _Pragma("GCC unroll 5")
#define INLINED static inline __attribute__((always_inline))

#if STATES == 4
#include <immintrin.h>

typedef uint64_t word __attribute__((vector_size(32), may_alias));
#else
typedef uint64_t word;
#endif

INLINED word rotate_left(word x, unsigned count)
{
#if STATES == 4
    /* AVX2 has no rotation. Whole bytes take one shuffle, and an addition spares a shifter. */
    if (count == 8 || count == 56) {
        const uint64_t low = 0x0706050403020100, high = 0x0f0e0d0c0b0a0908;
        const word bytes = {low, high, low, high};

        return (word)_mm256_shuffle_epi8((__m256i)x,
                                         (__m256i)(bytes << count | bytes >> (64 - count)));
    }
    if (count == 1)
        return (x + x) | x >> 63;
#endif
    return x << (count & 63) | x >> (-count & 63);
}

/* One round, a row of the output at a time. `parity` holds the sums of the columns of `in`, and
 * then those of `out`. */
INLINED void round_into(word *out, const word *in, word parity[5], uint64_t constant)
{
    word theta[5];

    UNROLLED
    for (unsigned x = 0; x < 5; x++)
        theta[x] = parity[mod5[x + 4]] ^ rotate_left(parity[mod5[x + 1]], 1);
    UNROLLED
    for (unsigned x = 0; x < 5; x++)
        parity[x] = (word){0};
    UNROLLED
    for (unsigned row = 0; row < KECCAK_WORDS; row += 5) {
        word b[5];

        /* Keeps the states in memory. They do not fit in registers, and a compiler that tries
         * spills more than this loads. */
        __asm__ volatile("" : : "r"(in), "r"(out) : "memory");
        UNROLLED
        for (unsigned x = 0; x < 5; x++) {
            unsigned source = pi_sources[row + x];

            b[x] = rotate_left(in[source] ^ theta[mod5[source]], rho_offsets[source]);
        }
        UNROLLED
        for (unsigned x = 0; x < 5; x++) {
            word chi = b[x] ^ (~b[mod5[x + 1]] & b[mod5[x + 2]]);

            if (row + x == 0)
                chi ^= constant;
            out[row + x] = chi;
            parity[x] ^= chi;
        }
    }
}

void PERMUTE(uint64_t *state)
{
    word *even = (word *)state, odd[KECCAK_WORDS], parity[5];

    UNROLLED
    for (unsigned x = 0; x < 5; x++)
        parity[x] = even[x] ^ even[x + 5] ^ even[x + 10] ^ even[x + 15] ^ even[x + 20];
    for (unsigned round = 0; round < 24; round += 2) {
        round_into(odd, even, parity, round_constants[round]);
        round_into(even, odd, parity, round_constants[round + 1]);
    }
    wipe(odd, sizeof odd);
}
