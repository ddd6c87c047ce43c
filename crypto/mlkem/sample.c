/* Polynomials from seeds (FIPS 203, section 4.2.2). */
#include "crypto/base/ct.h"
#include "crypto/base/keccak.h"
#include "crypto/mlkem/poly.h"

void poly_sample_uniform_vartime(poly *r, const uint8_t seed[POLY_SEED_BYTES], uint8_t first,
                                 uint8_t second)
{
    const uint8_t position[2] = {first, second};
    struct keccak sponge;
    size_t filled = 0;

    keccak_init(&sponge, SHAKE128);
    keccak_absorb(&sponge, seed, POLY_SEED_BYTES);
    keccak_absorb(&sponge, position, sizeof position);
    while (filled < POLY_N) {
        uint8_t block[SHAKE128_RATE];

        keccak_squeeze(&sponge, block, sizeof block);
        for (size_t i = 0; i < sizeof block && filled < POLY_N; i += 3) {
            int low = block[i] | (block[i + 1] & 15) << 8;
            int high = block[i + 1] >> 4 | block[i + 2] << 4;

            if (low < POLY_Q)
                r->c[filled++] = (int16_t)low;
            if (high < POLY_Q && filled < POLY_N)
                r->c[filled++] = (int16_t)high;
        }
    }
}

void poly_sample_noise(poly *r, const uint8_t seed[POLY_SEED_BYTES], uint8_t nonce)
{
    uint8_t coins[POLY_N / 2];

    keccak_hash(coins, sizeof coins, SHAKE256, seed, POLY_SEED_BYTES, &nonce, 1);
    for (size_t i = 0; i < sizeof coins; i++) {
        int pair_sums = (coins[i] & 0x55) + (coins[i] >> 1 & 0x55);

        r->c[2 * i] = (int16_t)((pair_sums & 3) - (pair_sums >> 2 & 3));
        r->c[2 * i + 1] = (int16_t)((pair_sums >> 4 & 3) - (pair_sums >> 6));
    }
    wipe(coins, sizeof coins);
}
