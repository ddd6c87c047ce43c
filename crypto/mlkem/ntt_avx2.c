/* Arithmetic in the ring, on 16 coefficients at a time. kernels.h has the bounds. */
#include <immintrin.h>

#include "crypto/mlkem/avx2_tables.h"
#include "crypto/mlkem/kernels.h"

#define VECTORS (POLY_N / 16)
#define UNROLLED _Pragma("GCC unroll 16")
#define INLINED static inline __attribute__((always_inline))

INLINED __m256i all(int value)
{
    return _mm256_set1_epi16((int16_t)value);
}

/* x / R mod q, given the high half of x and the low half of x / q.  Gives at most |x|/R + q/2. */
INLINED __m256i montgomery_reduce(__m256i high, __m256i quotient)
{
    return _mm256_sub_epi16(high, _mm256_mulhi_epi16(quotient, all(POLY_Q)));
}

/* a * factor / R mod q.  Takes any a, and |factor| <= q/2; gives at most 3q/4. */
INLINED __m256i montgomery_mul(__m256i a, __m256i factor, __m256i factor_over_q)
{
    return montgomery_reduce(_mm256_mulhi_epi16(a, factor), _mm256_mullo_epi16(a, factor_over_q));
}

INLINED __m256i twist(__m256i a, const struct lane_twiddles *zeta)
{
    return montgomery_mul(a, *(const __m256i *)zeta->value, *(const __m256i *)zeta->over_q);
}

INLINED __m256i scale(__m256i a, int factor)
{
    return montgomery_mul(a, all(factor), all(factor * Q_INVERSE));
}

/* a - round(10a / 2^15) q.  10 / 2^15 is within 1.6% of 1/q, so any a gives less than 2q/3. */
INLINED __m256i shrink(__m256i a)
{
    return _mm256_sub_epi16(a, _mm256_mullo_epi16(_mm256_mulhrs_epi16(a, all(10)), all(POLY_Q)));
}

void poly_add(poly *restrict r, const poly *restrict a)
{
    __m256i *v = (__m256i *)r;

    UNROLLED
    for (size_t i = 0; i < VECTORS; i++)
        v[i] = _mm256_add_epi16(v[i], ((const __m256i *)a)[i]);
}

void poly_sub(poly *restrict r, const poly *restrict a)
{
    __m256i *v = (__m256i *)r;

    UNROLLED
    for (size_t i = 0; i < VECTORS; i++)
        v[i] = _mm256_sub_epi16(v[i], ((const __m256i *)a)[i]);
}

void poly_reduce(poly *r)
{
    __m256i *v = (__m256i *)r;

    UNROLLED
    for (size_t i = 0; i < VECTORS; i++) {
        __m256i small = shrink(v[i]);

        /* Read without a sign, a negative value is larger than its sum with q. */
        v[i] = _mm256_min_epu16(small, _mm256_add_epi16(small, all(POLY_Q)));
    }
}

void poly_scale_by_r(poly *r)
{
    __m256i *v = (__m256i *)r;

    UNROLLED
    for (size_t i = 0; i < VECTORS; i++)
        v[i] = scale(v[i], R_SQUARED);
}

/* Layers 0 to 3 of a transform pair whole vectors. Layers 4 to 6 pair coefficients within one, so
 * two vectors trade parts until each coefficient faces its partner. Counting their 16 pairs of
 * coefficients, the first vector holds:
 *
 *     in memory     0 1 2 3  4  5  6  7
 *     for layer 4   0 1 2 3  8  9 10 11    after trade_halves
 *     for layer 5   0 4 1 5  8 12  9 13    after interleave
 *     for layer 6   0 2 4 6  8 10 12 14    after interleave again
 *
 * A third interleave gives the order of layer 4 again. */

INLINED void trade_halves(__m256i v[2])
{
    __m256i first = _mm256_permute2x128_si256(v[0], v[1], 0x20);

    v[1] = _mm256_permute2x128_si256(v[0], v[1], 0x31);
    v[0] = first;
}

INLINED void interleave(__m256i v[2])
{
    __m256i first = _mm256_unpacklo_epi32(v[0], v[1]);

    v[1] = _mm256_unpackhi_epi32(v[0], v[1]);
    v[0] = first;
}

INLINED void undo_interleave(__m256i v[2])
{
    __m256 a = _mm256_castsi256_ps(v[0]), b = _mm256_castsi256_ps(v[1]);

    v[0] = _mm256_castps_si256(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)));
    v[1] = _mm256_castps_si256(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1)));
}

INLINED void butterfly(__m256i *low, __m256i *high, const struct lane_twiddles *zeta)
{
    __m256i twisted = twist(*high, zeta);

    *high = _mm256_sub_epi16(*low, twisted);
    *low = _mm256_add_epi16(*low, twisted);
}

INLINED void inverse_butterfly(__m256i *low, __m256i *high, const struct lane_twiddles *zeta,
                               unsigned layer)
{
    __m256i sum = _mm256_add_epi16(*low, *high);

    *high = twist(_mm256_sub_epi16(*high, *low), zeta);
    *low = layer == 4 || layer == 1 ? shrink(sum) : sum;
}

/* Both transforms take the two halves of the polynomial in turn. A half fits in eight registers,
 * and gives the processor four butterflies that do not wait for each other. */
void poly_ntt(poly *r)
{
    __m256i *whole = (__m256i *)r, v[8];

    UNROLLED
    for (size_t i = 0; i < 8; i++)
        butterfly(&whole[i], &whole[i + 8], &wide_zetas[1]);
    for (size_t half = 0; half < 2; half++) {
        UNROLLED
        for (size_t i = 0; i < 8; i++)
            v[i] = whole[8 * half + i];
        UNROLLED
        for (unsigned layer = 1; layer < 4; layer++) {
            const size_t span = 8 >> layer;

            UNROLLED
            for (size_t i = 0; i < 8; i++) {
                if ((i & span) == 0)
                    butterfly(&v[i], &v[i + span],
                              &wide_zetas[((2 + half) << (layer - 1)) + (i >> (4 - layer))]);
            }
        }
        UNROLLED
        for (unsigned layer = 4; layer < 7; layer++) {
            UNROLLED
            for (size_t i = 0; i < 8; i += 2) {
                if (layer == 4)
                    trade_halves(&v[i]);
                butterfly(&v[i], &v[i + 1], &narrow_zetas[4 * half + i / 2][layer - 4]);
                interleave(&v[i]);
            }
        }
        UNROLLED
        for (size_t i = 0; i < 8; i += 2) {
            trade_halves(&v[i]);
            whole[8 * half + i] = v[i];
            whole[8 * half + i + 1] = v[i + 1];
        }
    }
}

void poly_inverse_ntt(poly *r)
{
    __m256i *whole = (__m256i *)r, v[8];

    for (size_t half = 0; half < 2; half++) {
        UNROLLED
        for (size_t i = 0; i < 8; i += 2) {
            v[i] = scale(whole[8 * half + i], R_SQUARED_OVER_128);
            v[i + 1] = scale(whole[8 * half + i + 1], R_SQUARED_OVER_128);
            trade_halves(&v[i]);
        }
        UNROLLED
        for (unsigned layer = 6; layer >= 4; layer--) {
            UNROLLED
            for (size_t i = 0; i < 8; i += 2) {
                undo_interleave(&v[i]);
                inverse_butterfly(&v[i], &v[i + 1],
                                  &narrow_inverse_zetas[4 * half + i / 2][layer - 4], layer);
                if (layer == 4)
                    trade_halves(&v[i]);
            }
        }
        UNROLLED
        for (unsigned layer = 3; layer >= 1; layer--) {
            const size_t span = 8 >> layer;

            UNROLLED
            for (size_t i = 0; i < 8; i++) {
                if ((i & span) == 0)
                    inverse_butterfly(
                        &v[i], &v[i + span],
                        &wide_zetas[((4 - half) << (layer - 1)) - 1 - (i >> (4 - layer))], layer);
            }
        }
        UNROLLED
        for (size_t i = 0; i < 8; i++)
            whole[8 * half + i] = v[i];
    }
    UNROLLED
    for (size_t i = 0; i < 8; i++)
        inverse_butterfly(&whole[i], &whole[i + 8], &wide_zetas[1], 0);
}

/* (a0 + a1 X)(b0 + b1 X) = <(a0, a1), (b0, gamma b1)> + <(a0, a1), (b1, b0)> X, and one instruction
 * gives eight such inner products. Both forms of b serve every row. */
INLINED void matrix_product(poly *r, const poly *a, const poly *b, size_t rows, size_t rank)
{
    for (size_t i = 0; i < VECTORS; i++) {
        __m256i twisted[4], swapped[4];

        UNROLLED
        for (size_t j = 0; j < rank; j++) {
            __m256i y = ((const __m256i *)&b[j])[i];

            twisted[j] = twist(y, &ones_and_gammas[i]);
            swapped[j] = _mm256_or_si256(_mm256_slli_epi32(y, 16), _mm256_srli_epi32(y, 16));
        }
        for (size_t row = 0; row < rows; row++) {
            __m256i even = _mm256_setzero_si256(), odd = even;

            UNROLLED
            for (size_t j = 0; j < rank; j++) {
                __m256i x = ((const __m256i *)&a[row * rank + j])[i];

                even = _mm256_add_epi32(even, _mm256_madd_epi16(x, twisted[j]));
                odd = _mm256_add_epi32(odd, _mm256_madd_epi16(x, swapped[j]));
            }
            __m256i low = _mm256_blend_epi16(even, _mm256_slli_epi32(odd, 16), 0xaa);
            __m256i high = _mm256_blend_epi16(_mm256_srli_epi32(even, 16), odd, 0xaa);

            ((__m256i *)&r[row])[i] =
                montgomery_reduce(high, _mm256_mullo_epi16(low, all(Q_INVERSE)));
        }
    }
}

void poly_matrix_product(poly *restrict r, const poly *a, const poly *b, size_t rows, size_t rank)
{
    if (rank == 3)
        matrix_product(r, a, b, rows, 3);
    else
        matrix_product(r, a, b, rows, 4);
}
