/* Every use of Keccak in ML-KEM (FIPS 203, sections 4.1 and 4.2.2), as a queue of sponges that do
 * not depend on each other. With AVX2, four of them share each permutation, whatever their kinds,
 * so a long hash such as H(ek) runs beside the sampling of the matrix.
 *
 * Inputs must stay unchanged, and outputs are not ready, until sponges_run returns. Sponges start
 * in the order in which they were queued, so queue the longest first. */
#ifndef ISOKEX_MLKEM_SPONGES_H
#define ISOKEX_MLKEM_SPONGES_H

#include "crypto/mlkem/kernels.h"

/* Making a key of rank 4 needs the most: 16 entries of the matrix, and 8 of noise. */
#define MAX_SPONGES 24

enum sponge_output {
    OUTPUT_DIGEST,
    OUTPUT_UNIFORM,
    OUTPUT_NOISE,
};

/* Each input is 32 bytes, which is a seed or the start of a public key, and then a tail. */
struct sponge {
    enum sponge_output kind;
    enum keccak_function function;
    void *output;
    const uint8_t *head, *tail; /* head is NULL once it is absorbed, and tail once all is. */
    uint16_t tail_size;         /* What is left to absorb. */
    uint16_t accepted;          /* How many coefficients of a uniform polynomial it has. */
    uint8_t indices[2];         /* The tail, when it samples a polynomial. */
};

/* Holds pointers, but no secret. Starts with a count of 0. */
struct sponges {
    size_t count;
    struct sponge queue[MAX_SPONGES];
};

/* digest = function(head || tail): 64 bytes of SHA3_512, or 32 of another function. */
void sponges_add_hash(struct sponges *sponges, void *digest, enum keccak_function function,
                      const uint8_t head[POLY_SEED_BYTES], const uint8_t *tail, size_t tail_size)
    PER_KERNEL_SET(sponges_add_hash);

/* r = SampleNTT(seed || first || second), in [0, q).  The time depends on the public seed. */
void sponges_add_uniform_vartime(struct sponges *sponges, poly *r,
                                 const uint8_t seed[POLY_SEED_BYTES], uint8_t first, uint8_t second)
    PER_KERNEL_SET(sponges_add_uniform_vartime);

/* r[i] = SamplePolyCBD_2(PRF_2(seed, i)) for i < count.  Gives |r| <= 2. */
void sponges_add_noise(struct sponges *sponges, poly *r, uint8_t count,
                       const uint8_t seed[POLY_SEED_BYTES]) PER_KERNEL_SET(sponges_add_noise);

/* Runs them all, and leaves the queue empty. */
void sponges_run(struct sponges *sponges) PER_KERNEL_SET(sponges_run);

/* As sponges_add_hash, but at once: for a hash that all other work must wait for. */
void sponges_hash_alone(void *digest, enum keccak_function function,
                        const uint8_t head[POLY_SEED_BYTES], const uint8_t *tail, size_t tail_size)
    PER_KERNEL_SET(sponges_hash_alone);

#endif
