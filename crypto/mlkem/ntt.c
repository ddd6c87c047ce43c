/* Arithmetic in the ring. It relies on arithmetic right shifts and wrapping conversions of signed
 * values, which gcc and clang both define. */
#include "crypto/base/ct.h"
#include "crypto/mlkem/poly.h"

#include "mlkem_tables.h"

/* a / R mod q.  Needs |a| < q * 2^15; gives a result below q in absolute value. */
static int16_t montgomery_reduce(int32_t a)
{
    int16_t quotient = (int16_t)(uint16_t)((uint32_t)a * Q_INVERSE);

    return (int16_t)((a - (int32_t)quotient * POLY_Q) >> 16);
}

static int16_t montgomery_mul(int16_t a, int16_t b)
{
    return montgomery_reduce((int32_t)a * b);
}

/* a mod q, in (-q/2, q/2). */
static int16_t barrett_reduce(int16_t a)
{
    const int32_t reciprocal = ((1 << 26) + POLY_Q / 2) / POLY_Q;

    return (int16_t)(a - ((a * reciprocal + (1 << 25)) >> 26) * POLY_Q);
}

static void scale(poly *r, int16_t factor)
{
    for (size_t i = 0; i < POLY_N; i++)
        r->c[i] = montgomery_mul(r->c[i], factor);
}

void poly_add(poly *r, const poly *a)
{
    for (size_t i = 0; i < POLY_N; i++)
        r->c[i] = (int16_t)(r->c[i] + a->c[i]);
}

void poly_sub(poly *r, const poly *a)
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
static inline __attribute__((always_inline)) void forward_layer(poly *r, unsigned layer)
{
    const size_t span = (size_t)128 >> layer, blocks = (size_t)1 << layer;

    for (size_t block = 0; block < blocks; block++) {
        int16_t zeta = zetas[blocks + block], *low = r->c + 2 * span * block;
        for (size_t i = 0; i < span; i++) {
            int16_t twisted = montgomery_mul(low[span + i], zeta);
            low[span + i] = (int16_t)(low[i] - twisted);
            low[i] = (int16_t)(low[i] + twisted);
        }
    }
}

/* Each layer adds less than q, and 8q fits 16 bits: only the result is reduced. */
void poly_ntt(poly *r)
{
#pragma GCC unroll 7
    for (unsigned layer = 0; layer < 7; layer++)
        forward_layer(r, layer);
    poly_reduce(r);
}

static inline __attribute__((always_inline)) void inverse_layer(poly *r, unsigned layer,
                                                                bool reduce_sums)
{
    const size_t span = (size_t)128 >> layer, blocks = (size_t)1 << layer;

    for (size_t block = 0; block < blocks; block++) {
        int16_t zeta = zetas[2 * blocks - 1 - block], *low = r->c + 2 * span * block;
        for (size_t i = 0; i < span; i++) {
            int16_t sum = (int16_t)(low[i] + low[span + i]);
            low[span + i] = montgomery_mul((int16_t)(low[span + i] - low[i]), zeta);
            low[i] = (int16_t)(reduce_sums ? barrett_reduce(sum) : sum);
        }
    }
}

/* Each layer doubles the sums, so every third one reduces them, when they have reached 8q. */
void poly_inverse_ntt(poly *r)
{
#pragma GCC unroll 7
    for (unsigned done = 0; done < 7; done++)
        inverse_layer(r, 6 - done, done == 2 || done == 5);
    scale(r, R_SQUARED_OVER_128);
}

/* At most eight products, each below q * 2^12, sum to less than q * 2^15. So a coefficient needs
 * only one reduction. */
void poly_inner_product(poly *r, const poly *a, const poly *b, size_t rank)
{
    for (size_t i = 0; i < POLY_N; i += 2) {
        /* This pair lives modulo X^2 - gamma. */
        int16_t gamma = (int16_t)(i & 2 ? -zetas[64 + i / 4] : zetas[64 + i / 4]);
        int32_t even = 0, odd = 0;

        for (size_t k = 0; k < rank; k++) {
            const int16_t *x = a[k].c + i, *y = b[k].c + i;
            even += (int32_t)x[0] * y[0] + (int32_t)x[1] * montgomery_mul(y[1], gamma);
            odd += (int32_t)x[0] * y[1] + (int32_t)x[1] * y[0];
        }
        r->c[i] = montgomery_reduce(even);
        r->c[i + 1] = montgomery_reduce(odd);
    }
}
