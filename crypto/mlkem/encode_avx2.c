/* Polynomials to bytes and back (FIPS 203, section 4.2), on 16 coefficients at a time.
 * Eight coefficients of d bits are d bytes, so each half of a vector has whole bytes of its own. */
#include <immintrin.h>
#include <string.h>

#include "crypto/base/ct.h"
#include "crypto/mlkem/avx2_tables.h"
#include "crypto/mlkem/kernels.h"

#define VECTORS (POLY_N / 16)
#define UNROLLED _Pragma("GCC unroll 16")

/* Each half is loaded or stored as 16 bytes, so the last ones reach past the encoding. */
#define PADDED_BYTES (POLY_BYTES(12) + 16)

static __m256i all(unsigned value)
{
    return _mm256_set1_epi16((int16_t)value);
}

bool poly_is_reduced_vartime(const poly *a)
{
    __m256i largest = _mm256_setzero_si256();

    UNROLLED
    for (size_t i = 0; i < VECTORS; i++)
        largest = _mm256_max_epi16(largest, ((const __m256i *)a)[i]);
    return _mm256_movemask_epi8(_mm256_cmpgt_epi16(largest, all(POLY_Q - 1))) == 0;
}

/* Joins neighbours three times: into 2d bits of each 32, 4d of each 64, and 8d of each 128. */
void poly_encode(uint8_t *restrict bytes, const poly *a, unsigned bits)
{
    const __m256i one_and_shift = _mm256_set1_epi32(1 | 1 << (16 + bits));
    const __m256i gap = _mm256_set1_epi64x(32 - 2 * bits);
    const __m256i up = _mm256_set1_epi64x(4 * bits), down = _mm256_set1_epi64x(64 - 4 * bits);
    uint8_t padded[PADDED_BYTES], *next = padded;

    for (size_t i = 0; i < VECTORS; i++, next += 2 * bits) {
        __m256i twos = _mm256_madd_epi16(((const __m256i *)a)[i], one_and_shift);
        __m256i fours = _mm256_srlv_epi64(_mm256_sllv_epi32(twos, gap), gap);
        __m256i low = _mm256_or_si256(fours, _mm256_sllv_epi64(_mm256_srli_si256(fours, 8), up));
        __m256i eights = _mm256_blend_epi32(low, _mm256_srlv_epi64(fours, down), 0xcc);

        _mm_storeu_si128((__m128i *)next, _mm256_castsi256_si128(eights));
        _mm_storeu_si128((__m128i *)(next + bits), _mm256_extracti128_si256(eights, 1));
    }
    memcpy(bytes, padded, POLY_BYTES(bits));
    wipe(padded, POLY_BYTES(bits) + 16);
}

/* The 16 numbers of d bits at `bytes`, of which it reads d + 16. Each 32 bits first get the four
 * bytes in which one pair of numbers starts. */
static inline __m256i decode_vector(const uint8_t *bytes, unsigned bits)
{
    const int d = (int)bits;
    const __m256i starts = _mm256_setr_epi32(0, 2 * d, 4 * d, 6 * d, 0, 2 * d, 4 * d, 6 * d);
    const __m256i first_bytes =
        _mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi8(1));
    __m256i halves = _mm256_loadu2_m128i((const __m128i *)(bytes + d), (const __m128i *)bytes);
    __m256i pairs = _mm256_srlv_epi32(
        _mm256_shuffle_epi8(halves, _mm256_add_epi8(first_bytes, _mm256_set1_epi32(0x03020100))),
        _mm256_and_si256(starts, _mm256_set1_epi32(7)));
    __m256i seconds = _mm256_sllv_epi32(pairs, _mm256_set1_epi32(16 - d));

    return _mm256_and_si256(_mm256_blend_epi16(pairs, seconds, 0xaa), all((1U << bits) - 1));
}

void poly_decode(poly *restrict r, const uint8_t *bytes, unsigned bits)
{
    uint8_t padded[PADDED_BYTES];

    memcpy(padded, bytes, POLY_BYTES(bits));
    memset(padded + POLY_BYTES(bits), 0, 16);
    for (size_t i = 0; i < VECTORS; i++)
        ((__m256i *)r)[i] = decode_vector(padded + 2 * bits * i, bits);
    wipe(padded, POLY_BYTES(bits));
}

/* The reciprocal floor(2^(d + 12) / q) is low by less than 1, which makes x * 2^d / q low by less
 * than q / 2^12. So the estimate is the result or one less, and its remainder tells which. */
void poly_compress(poly *r, unsigned bits)
{
    const __m256i reciprocal = all(((1U << 23) / POLY_Q) >> (11 - bits));
    __m256i *v = (__m256i *)r;

    for (size_t i = 0; i < VECTORS; i++) {
        __m256i estimate = _mm256_mulhrs_epi16(_mm256_slli_epi16(v[i], 3), reciprocal);
        __m256i remainder = _mm256_sub_epi16(_mm256_mullo_epi16(v[i], all(1U << bits)),
                                             _mm256_mullo_epi16(estimate, all(POLY_Q)));
        __m256i is_low = _mm256_cmpgt_epi16(remainder, all(POLY_Q / 2));

        v[i] = _mm256_and_si256(_mm256_sub_epi16(estimate, is_low), all((1U << bits) - 1));
    }
}

void poly_decompress(poly *r, unsigned bits)
{
    __m256i *v = (__m256i *)r;

    for (size_t i = 0; i < VECTORS; i++)
        v[i] = _mm256_mulhrs_epi16(_mm256_mullo_epi16(v[i], all(1U << (15 - bits))), all(POLY_Q));
}

void poly_from_noise(poly *restrict r, const uint8_t bytes[NOISE_BYTES])
{
    for (size_t i = 0; i < VECTORS; i++) {
        __m256i spread = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(bytes + 8 * i)));
        /* The four bits of each coefficient are the lowest of its 16. */
        __m256i x = _mm256_or_si256(spread, _mm256_slli_epi32(spread, 12));
        __m256i pair_sums = _mm256_add_epi16(_mm256_and_si256(x, all(5)),
                                             _mm256_and_si256(_mm256_srli_epi16(x, 1), all(5)));

        ((__m256i *)r)[i] =
            _mm256_sub_epi16(_mm256_and_si256(pair_sums, all(3)), _mm256_srli_epi16(pair_sums, 2));
    }
}

/* Stores all eight candidates, with those of the mask in front, and returns how many those are. */
static size_t gather_vartime(int16_t *accepted, __m128i candidates, uint8_t mask)
{
    _mm_storeu_si128((__m128i *)accepted,
                     _mm_shuffle_epi8(candidates, *(const __m128i *)gathers[mask]));
    return (size_t)__builtin_popcount(mask);
}

size_t accept_below_q_vartime(int16_t accepted[restrict CANDIDATES], const uint8_t *block)
{
    size_t count = 0;

    UNROLLED
    for (size_t i = 0; i < CANDIDATES / 16; i++) {
        __m256i candidates = decode_vector(block + 24 * i, 12);
        __m256i below = _mm256_cmpgt_epi16(all(POLY_Q), candidates);
        unsigned masks = (unsigned)_mm256_movemask_epi8(_mm256_packs_epi16(below, below));

        count +=
            gather_vartime(accepted + count, _mm256_castsi256_si128(candidates), (uint8_t)masks);
        count += gather_vartime(accepted + count, _mm256_extracti128_si256(candidates, 1),
                                (uint8_t)(masks >> 16));
    }
    return count;
}
