/* Arithmetic in the ring, in loops on 16-bit halves of products that compilers vectorise.
 * It relies on arithmetic right shifts and wrapping conversions of signed values, which gcc and
 * clang both define. kernels.h has the bounds. */
#include "crypto/base/ct.h"
#include "crypto/mlkem/kernels.h"
#include "crypto/mlkem/portable_tables.h"

#define INLINED static inline __attribute__((always_inline))

static int16_t high_product(int16_t a, int16_t b)
{
    return (int16_t)((int32_t)a * b >> 16);
}

/* a / R mod q.  Gives at most |a|/R + q/2. */
static int16_t montgomery_reduce(int32_t a)
{
    return (int16_t)((a >> 16) - high_product((int16_t)((int16_t)a * Q_INVERSE), POLY_Q));
}

/* a * factor / R mod q.  Takes any a, and |factor| <= q/2; gives at most 3q/4. */
static int16_t montgomery_mul(int16_t a, struct twiddle factor)
{
    return (int16_t)(high_product(a, factor.value) -
                     high_product((int16_t)(a * factor.over_q), POLY_Q));
}

/* a mod q, in (-q/2, q/2). */
static int16_t barrett_reduce(int16_t a)
{
    const int16_t reciprocal = ((1 << 26) + POLY_Q / 2) / POLY_Q;

    return (int16_t)(a - ((int16_t)(high_product(a, reciprocal) + (1 << 9)) >> 10) * POLY_Q);
}

INLINED void scale(poly *r, int16_t factor)
{
    for (size_t i = 0; i < POLY_N; i++)
        r->c[i] = montgomery_mul(r->c[i], (struct twiddle){factor, (int16_t)(factor * Q_INVERSE)});
}

void poly_add(poly *restrict r, const poly *restrict a)
{
    for (size_t i = 0; i < POLY_N; i++)
        r->c[i] = (int16_t)(r->c[i] + a->c[i]);
}

void poly_sub(poly *restrict r, const poly *restrict a)
{
    for (size_t i = 0; i < POLY_N; i++)
        r->c[i] = (int16_t)(r->c[i] - a->c[i]);
}

void poly_reduce(poly *r)
{
    /* A shift by a hidden count: the optimiser sees no sign test here, and still vectorises. */
    const unsigned sign_shift = (unsigned)ct_barrier(15) & 15;

    for (size_t i = 0; i < POLY_N; i++) {
        int16_t centred = barrett_reduce(r->c[i]);
        r->c[i] = (int16_t)(centred + ((centred >> sign_shift) & POLY_Q));
    }
}

void poly_scale_by_r(poly *r)
{
    scale(r, R_SQUARED);
}

/* Inlined with a constant span, so that the compiler vectorises each layer. */
INLINED void forward_layer(poly *r, unsigned layer)
{
    const size_t span = (size_t)128 >> layer, blocks = (size_t)1 << layer;

    for (size_t block = 0; block < blocks; block++) {
        int16_t *low = r->c + 2 * span * block;
        for (size_t i = 0; i < span; i++) {
            int16_t twisted = montgomery_mul(low[span + i], zetas[blocks + block]);
            low[span + i] = (int16_t)(low[i] - twisted);
            low[i] = (int16_t)(low[i] + twisted);
        }
    }
}

void poly_ntt(poly *r)
{
#pragma GCC unroll 7
    for (unsigned layer = 0; layer < 7; layer++)
        forward_layer(r, layer);
}

INLINED void inverse_layer(poly *r, unsigned layer, bool reduce_sums)
{
    const size_t span = (size_t)128 >> layer, blocks = (size_t)1 << layer;

    for (size_t block = 0; block < blocks; block++) {
        int16_t *low = r->c + 2 * span * block;
        for (size_t i = 0; i < span; i++) {
            int16_t sum = (int16_t)(low[i] + low[span + i]);
            low[span + i] =
                montgomery_mul((int16_t)(low[span + i] - low[i]), zetas[2 * blocks - 1 - block]);
            low[i] = (int16_t)(reduce_sums ? barrett_reduce(sum) : sum);
        }
    }
}

void poly_inverse_ntt(poly *r)
{
    scale(r, R_SQUARED_OVER_128);
#pragma GCC unroll 7
    for (unsigned done = 0; done < 7; done++)
        inverse_layer(r, 6 - done, done == 2 || done == 5);
}

/* (a0 + a1 X)(b0 + b1 X) = a0 b0 + a1 (gamma b1) + (a0 b1 + a1 b0) X, and the
 * products gamma b1 serve every row. */
INLINED void matrix_product(poly *restrict r, const poly *a, const poly *b, size_t rows,
                            size_t rank)
{
    int16_t twisted[4][POLY_N / 2];

    for (size_t j = 0; j < rank; j++) {
        for (size_t i = 0; i < POLY_N / 2; i++)
            twisted[j][i] = montgomery_mul(b[j].c[2 * i + 1], gammas[i]);
    }
    for (; rows > 0; rows--, r++, a += rank) {
        for (size_t i = 0; i < POLY_N / 2; i++) {
            int32_t even = 0, odd = 0;

#pragma GCC unroll 4
            for (size_t j = 0; j < rank; j++) {
                const int16_t *x = a[j].c + 2 * i, *y = b[j].c + 2 * i;
                even += (int32_t)x[0] * y[0] + (int32_t)x[1] * twisted[j][i];
                odd += (int32_t)x[0] * y[1] + (int32_t)x[1] * y[0];
            }
            r->c[2 * i] = montgomery_reduce(even);
            r->c[2 * i + 1] = montgomery_reduce(odd);
        }
    }
    wipe(twisted, sizeof twisted);
}

void poly_matrix_product(poly *restrict r, const poly *a, const poly *b, size_t rows, size_t rank)
{
    if (rank == 3)
        matrix_product(r, a, b, rows, 3);
    else
        matrix_product(r, a, b, rows, 4);
}
