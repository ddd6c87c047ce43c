/* The operations on polynomials that each set of kernels supplies, in ntt_SET.c and encode_SET.c.
 *
 * Coefficients are signed and reduced lazily, so each contract bounds their absolute values. Two
 * sets may give different values within those bounds, but they agree modulo q. R is 2^16. */
#ifndef ISOKEX_MLKEM_KERNELS_H
#define ISOKEX_MLKEM_KERNELS_H

#include <stdbool.h>

#include "crypto/base/keccak.h"
#include "crypto/mlkem/poly.h"

/* Follows a declaration, and starts its symbol with the set's name, which meson.build defines. */
#define PER_KERNEL_SET(name) __asm__(KERNELS "_" #name)

/* r = r + a, unreduced; and r = r - a.  The result must fit 16 bits.  r may not alias a. */
void poly_add(poly *restrict r, const poly *restrict a) PER_KERNEL_SET(poly_add);
void poly_sub(poly *restrict r, const poly *restrict a) PER_KERNEL_SET(poly_sub);

/* r = r mod q, in [0, q).  Takes any r. */
void poly_reduce(poly *r) PER_KERNEL_SET(poly_reduce);

/* r = r * R.  Takes any r; gives |r| < q. */
void poly_scale_by_r(poly *r) PER_KERNEL_SET(poly_scale_by_r);

/* r = NTT(r), algorithm 9.  Needs |r| < q; gives |r| < 7q.
 * Nothing is reduced: a twiddle is at most q/2, so each of the seven layers adds at most 3q/4. */
void poly_ntt(poly *r) PER_KERNEL_SET(poly_ntt);

/* r = NTT^-1(r) * R, algorithm 10.  Takes any r; gives |r| < 2q.
 * The scaling comes first, and gives |r| < q. Each layer then doubles the sums, so the third and
 * the sixth reduce them, when they have reached 8q. */
void poly_inverse_ntt(poly *r) PER_KERNEL_SET(poly_inverse_ntt);

/* r[i] = sum over j of a[i * rank + j] * b[j] / R in the NTT domain, algorithm 11, for i < rows.
 * Needs a in [0, 2^12), |b| < 7q and rank 3 or 4; gives |r| < 4q.  r may not alias a or b.
 * A coefficient sums eight products in 32 bits, to less than 3.5q * R, and is reduced once. */
void poly_matrix_product(poly *restrict r, const poly *a, const poly *b, size_t rows, size_t rank)
    PER_KERNEL_SET(poly_matrix_product);

/* Whether every coefficient is below q.  Needs a >= 0, and a must be public. */
bool poly_is_reduced_vartime(const poly *a) PER_KERNEL_SET(poly_is_reduced_vartime);

/* ByteEncode, algorithm 5.  Needs a in [0, 2^bits), and bits to be 1, 4, 5, 10, 11 or 12. */
void poly_encode(uint8_t *restrict bytes, const poly *a, unsigned bits) PER_KERNEL_SET(poly_encode);

/* ByteDecode, algorithm 6, for the same widths, without its reduction mod q at 12 bits. */
void poly_decode(poly *restrict r, const uint8_t *bytes, unsigned bits) PER_KERNEL_SET(poly_decode);

/* r = round(r * 2^bits / q) mod 2^bits.  Needs r in [0, q) and bits <= 11.
 * It must not divide, which would leak r through its timing (KyberSlash). */
void poly_compress(poly *r, unsigned bits) PER_KERNEL_SET(poly_compress);

/* r = round(r * q / 2^bits).  Needs r in [0, 2^bits) and bits <= 11; gives r in [0, q). */
void poly_decompress(poly *r, unsigned bits) PER_KERNEL_SET(poly_decompress);

/* SamplePolyCBD_2, algorithm 8.  Gives |r| <= 2. */
#define NOISE_BYTES (POLY_N / 2)
void poly_from_noise(poly *restrict r, const uint8_t bytes[NOISE_BYTES])
    PER_KERNEL_SET(poly_from_noise);

/* The loop of SampleNTT, algorithm 7, on one block of public bytes, which 8 readable bytes must
 * follow. Puts its 12-bit numbers that are below q first in `accepted`, and counts them. */
#define CANDIDATES (SHAKE128_RATE * 8 / 12)
size_t accept_below_q_vartime(int16_t accepted[restrict CANDIDATES], const uint8_t *block)
    PER_KERNEL_SET(accept_below_q_vartime);

#endif
