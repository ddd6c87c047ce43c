/* The ring Z_q[X]/(X^256 + 1) of FIPS 203. Coefficients are signed and reduced lazily, so each
 * contract bounds their absolute values. R is 2^16. */
#ifndef ISOKEX_MLKEM_POLY_H
#define ISOKEX_MLKEM_POLY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define POLY_N 256
#define POLY_Q 3329
#define POLY_SEED_BYTES 32
#define POLY_BYTES(bits) ((size_t)POLY_N / 8 * (bits))

typedef struct {
    int16_t c[POLY_N];
} poly;

/* r = r + a, unreduced; and r = r - a. */
void poly_add(poly *r, const poly *a);
void poly_sub(poly *r, const poly *a);

/* r = r mod q, in [0, q).  Takes any r. */
void poly_reduce(poly *r);

/* r = r * R.  Takes any r; gives |r| < q. */
void poly_scale_by_r(poly *r);

/* r = NTT(r), algorithm 9.  Needs |r| < q; gives r in [0, q). */
void poly_ntt(poly *r);

/* r = NTT^-1(r) * R, algorithm 10.  Needs and gives |r| < q. */
void poly_inverse_ntt(poly *r);

/* r = <a, b> / R in the NTT domain, algorithm 11.  Needs a in [0, 2^12), b in [0, q)
 * and rank <= 4; gives |r| < q. */
void poly_inner_product(poly *r, const poly *a, const poly *b, size_t rank);

/* ByteEncode, algorithm 5.  Needs a in [0, 2^bits). */
void poly_encode(uint8_t *bytes, const poly *a, unsigned bits);

/* ByteDecode, algorithm 6, without its reduction mod q at 12 bits. */
void poly_decode(poly *r, const uint8_t *bytes, unsigned bits);

/* r = round(r * 2^bits / q) mod 2^bits.  Needs r in [0, q) and bits <= 11. */
void poly_compress(poly *r, unsigned bits);

/* r = round(r * q / 2^bits).  Needs r in [0, 2^bits); gives r in [0, q). */
void poly_decompress(poly *r, unsigned bits);

/* SampleNTT(seed || first || second), algorithm 7.  Its time depends on the public seed. */
void poly_sample_uniform_vartime(poly *r, const uint8_t seed[POLY_SEED_BYTES], uint8_t first,
                                 uint8_t second);

/* SamplePolyCBD_2(PRF_2(seed, nonce)), algorithm 8.  Gives |r| <= 2. */
void poly_sample_noise(poly *r, const uint8_t seed[POLY_SEED_BYTES], uint8_t nonce);

#endif
