/* An element of the ring Z_q[X]/(X^256 + 1) of FIPS 203, or its NTT, in the standard's order. */
#ifndef ISOKEX_MLKEM_POLY_H
#define ISOKEX_MLKEM_POLY_H

#include <stddef.h>
#include <stdint.h>

#define POLY_N 256
#define POLY_Q 3329
#define POLY_SEED_BYTES 32
#define POLY_BYTES(bits) ((size_t)POLY_N / 8 * (bits))

typedef struct {
    _Alignas(32) int16_t c[POLY_N];
} poly;

#endif
