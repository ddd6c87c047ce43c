/* Polynomials to bytes and back (FIPS 203, section 4.2). */
#include "crypto/base/ct.h"
#include "crypto/mlkem/kernels.h"

#define UNROLLED _Pragma("GCC unroll 8")
#define INLINED static inline __attribute__((always_inline))

/* Calls function(..., bits) with the width as a constant, which makes its shifts constant too. */
#define WITH_CONSTANT(bits, function, ...)                                                         \
    ((bits) == 12   ? function(__VA_ARGS__, 12)                                                    \
     : (bits) == 11 ? function(__VA_ARGS__, 11)                                                    \
     : (bits) == 10 ? function(__VA_ARGS__, 10)                                                    \
     : (bits) == 5  ? function(__VA_ARGS__, 5)                                                     \
     : (bits) == 4  ? function(__VA_ARGS__, 4)                                                     \
                    : function(__VA_ARGS__, 1))

bool poly_is_reduced_vartime(const poly *a)
{
    int16_t largest = 0;

    for (size_t i = 0; i < POLY_N; i++)
        largest = (int16_t)(a->c[i] > largest ? a->c[i] : largest);
    return largest < POLY_Q;
}

/* Eight coefficients at a time, since they fill whole bytes. */
INLINED void encode(uint8_t *restrict bytes, const poly *a, unsigned bits)
{
    for (const int16_t *group = a->c; group < a->c + POLY_N; group += 8) {
        uint32_t pending = 0;
        unsigned pending_bits = 0;

        UNROLLED
        for (size_t i = 0; i < 8; i++) {
            pending |= (uint32_t)(uint16_t)group[i] << pending_bits;
            for (pending_bits += bits; pending_bits >= 8; pending_bits -= 8) {
                *bytes++ = (uint8_t)pending;
                pending >>= 8;
            }
        }
    }
}

void poly_encode(uint8_t *restrict bytes, const poly *a, unsigned bits)
{
    WITH_CONSTANT(bits, encode, bytes, a);
}

INLINED void decode(poly *restrict r, const uint8_t *bytes, unsigned bits)
{
    for (int16_t *group = r->c; group < r->c + POLY_N; group += 8, bytes += bits) {
        UNROLLED
        for (unsigned i = 0; i < 8; i++) {
            const unsigned first = i * bits / 8, shift = i * bits % 8;
            uint32_t window = bytes[first];

            if (shift + bits > 8)
                window |= (uint32_t)bytes[first + 1] << 8;
            if (shift + bits > 16)
                window |= (uint32_t)bytes[first + 2] << 16;
            group[i] = (int16_t)(window >> shift & ((1U << bits) - 1));
        }
    }
}

void poly_decode(poly *restrict r, const uint8_t *bytes, unsigned bits)
{
    WITH_CONSTANT(bits, decode, r, bytes);
}

/* The reciprocal is off by less than 2^-35, so the product's floor is exact for every numerator
 * below 2^23. */
void poly_compress(poly *r, unsigned bits)
{
    const uint32_t reciprocal = (uint32_t)((UINT64_C(1) << 35) / POLY_Q + 1);

    for (size_t i = 0; i < POLY_N; i++) {
        uint32_t numerator = ((uint32_t)r->c[i] << bits) + POLY_Q / 2;
        r->c[i] = (int16_t)(((uint64_t)numerator * reciprocal >> 35) & ((1U << bits) - 1));
    }
}

void poly_decompress(poly *r, unsigned bits)
{
    /* An optimiser that knows a coefficient to be one bit of the message may branch on it. After
     * this, it knows nothing of any. */
    __asm__("" : "+m"(*r));
    for (size_t i = 0; i < POLY_N; i++)
        r->c[i] = (int16_t)(((uint32_t)(uint16_t)r->c[i] * POLY_Q + (1U << (bits - 1))) >> bits);
}

void poly_from_noise(poly *restrict r, const uint8_t bytes[NOISE_BYTES])
{
    for (size_t i = 0; i < NOISE_BYTES; i++) {
        int pair_sums = (bytes[i] & 0x55) + (bytes[i] >> 1 & 0x55);

        r->c[2 * i] = (int16_t)((pair_sums & 3) - (pair_sums >> 2 & 3));
        r->c[2 * i + 1] = (int16_t)((pair_sums >> 4 & 3) - (pair_sums >> 6));
    }
}

/* Stores every candidate, and the next overwrites a rejected one. A branch here would be
 * mispredicted for every fifth candidate. */
size_t accept_below_q_vartime(int16_t accepted[restrict CANDIDATES], const uint8_t *block)
{
    size_t count = 0;

    UNROLLED
    for (size_t i = 0; i < SHAKE128_RATE; i += 3) {
        int low = (block[i] | block[i + 1] << 8) & 0xfff;
        int high = (block[i + 1] | block[i + 2] << 8) >> 4;

        accepted[count] = (int16_t)low;
        count += low < POLY_Q;
        accepted[count] = (int16_t)high;
        count += high < POLY_Q;
    }
    return count;
}
