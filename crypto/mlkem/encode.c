/* Polynomials to bytes and back (FIPS 203, section 4.2.1). */
#include "crypto/base/ct.h"
#include "crypto/mlkem/poly.h"

void poly_encode(uint8_t *bytes, const poly *a, unsigned bits)
{
    uint32_t pending = 0;
    unsigned pending_bits = 0;

    for (size_t i = 0; i < POLY_N; i++) {
        pending |= (uint32_t)(uint16_t)a->c[i] << pending_bits;
        for (pending_bits += bits; pending_bits >= 8; pending_bits -= 8) {
            *bytes++ = (uint8_t)pending;
            pending >>= 8;
        }
    }
}

void poly_decode(poly *r, const uint8_t *bytes, unsigned bits)
{
    uint32_t pending = 0;
    unsigned pending_bits = 0;

    for (size_t i = 0; i < POLY_N; i++) {
        for (; pending_bits < bits; pending_bits += 8)
            pending |= (uint32_t)*bytes++ << pending_bits;
        r->c[i] = (int16_t)(pending & ((1U << bits) - 1));
        pending >>= bits;
        pending_bits -= bits;
    }
}

/* A division here leaks the secret through its timing (KyberSlash). The reciprocal is off by less
 * than 2^-35, so the product's floor is exact for every numerator below 2^23. */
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
    /* An optimiser that knows a coefficient to be one bit of the message may branch on it. */
    for (size_t i = 0; i < POLY_N; i++) {
        uint32_t coefficient = (uint32_t)ct_barrier((uint16_t)r->c[i]);
        r->c[i] = (int16_t)((coefficient * POLY_Q + (1U << (bits - 1))) >> bits);
    }
}
