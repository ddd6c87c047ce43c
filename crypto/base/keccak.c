#include "crypto/base/keccak.h"

#include "crypto/base/ct.h"

#define ROUNDS 24
#define UNROLLED _Pragma("GCC unroll 25")

static inline uint64_t rotate_left(uint64_t x, unsigned count)
{
    return x << (count & 63) | x >> (-count & 63);
}

/* The round constant of FIPS 202, algorithm 5: seven bits of an LFSR, at positions 2^j - 1. */
static inline uint64_t next_round_constant(unsigned *lfsr)
{
    uint64_t constant = 0;

    UNROLLED
    for (unsigned j = 0; j < 7; j++) {
        constant |= (uint64_t)(*lfsr & 1) << ((1U << j) - 1);
        *lfsr = (*lfsr << 1) ^ ((*lfsr >> 7) * 0x171);
    }
    return constant;
}

/* Keccak-f[1600], with lane (x, y) at index x + 5y. */
static void permute(uint64_t a[25])
{
    static const uint8_t rho[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                    25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
    static const uint8_t mod5[21] = {0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0};
    unsigned lfsr = 1;

    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t parity[5], b[25];

        UNROLLED
        for (unsigned x = 0; x < 5; x++)
            parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
        UNROLLED
        for (unsigned x = 0; x < 5; x++) {
            uint64_t theta = parity[mod5[x + 4]] ^ rotate_left(parity[mod5[x + 1]], 1);
            UNROLLED
            for (unsigned y = 0; y < 5; y++)
                b[y + 5 * mod5[2 * x + 3 * y]] = rotate_left(a[x + 5 * y] ^ theta, rho[x + 5 * y]);
        }
        UNROLLED
        for (unsigned row = 0; row < 25; row += 5) {
            UNROLLED
            for (unsigned x = 0; x < 5; x++)
                a[row + x] = b[row + x] ^ (~b[row + mod5[x + 1]] & b[row + mod5[x + 2]]);
        }
        a[0] ^= next_round_constant(&lfsr);
    }
}

static void xor_byte(struct keccak *sponge, size_t position, uint8_t byte)
{
    sponge->lanes[position >> 3] ^= (uint64_t)byte << 8 * (position & 7);
}

static void next_block(struct keccak *sponge)
{
    permute(sponge->lanes);
    sponge->position = 0;
}

void keccak_init(struct keccak *sponge, enum keccak_function function)
{
    static const struct {
        uint8_t rate, suffix;
    } functions[] = {
        [SHAKE128] = {SHAKE128_RATE, 0x1f},
        [SHAKE256] = {136, 0x1f},
        [SHA3_256] = {136, 0x06},
        [SHA3_512] = {72, 0x06},
    };

    *sponge =
        (struct keccak){.rate = functions[function].rate, .suffix = functions[function].suffix};
}

void keccak_absorb(struct keccak *sponge, const void *input, size_t size)
{
    const uint8_t *bytes = input;

    for (size_t i = 0; i < size; i++) {
        xor_byte(sponge, sponge->position++, bytes[i]);
        if (sponge->position == sponge->rate)
            next_block(sponge);
    }
}

void keccak_squeeze(struct keccak *sponge, void *output, size_t size)
{
    uint8_t *bytes = output;

    if (!sponge->squeezing) {
        xor_byte(sponge, sponge->position, sponge->suffix);
        xor_byte(sponge, sponge->rate - 1, 0x80);
        sponge->squeezing = true;
        next_block(sponge);
    }
    for (size_t i = 0; i < size; i++) {
        if (sponge->position == sponge->rate)
            next_block(sponge);
        size_t position = sponge->position++;
        bytes[i] = (uint8_t)(sponge->lanes[position >> 3] >> 8 * (position & 7));
    }
}

uint64_t keccak_squeeze_word(struct keccak *sponge)
{
    uint8_t bytes[8];
    uint64_t word = 0;

    keccak_squeeze(sponge, bytes, sizeof bytes);
    for (unsigned i = 0; i < sizeof bytes; i++)
        word |= (uint64_t)bytes[i] << 8 * i;
    wipe(bytes, sizeof bytes);
    return word;
}

void keccak_hash(void *output, size_t output_size, enum keccak_function function, const void *first,
                 size_t first_size, const void *second, size_t second_size)
{
    struct keccak sponge;

    keccak_init(&sponge, function);
    keccak_absorb(&sponge, first, first_size);
    keccak_absorb(&sponge, second, second_size);
    keccak_squeeze(&sponge, output, output_size);
    wipe(&sponge, sizeof sponge);
}
