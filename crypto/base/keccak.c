#include "crypto/base/keccak.h"

#include "crypto/base/ct.h"
#include "crypto/base/keccak_permutation.h"

static void xor_byte(struct keccak *sponge, size_t position, uint8_t byte)
{
    sponge->lanes[position >> 3] ^= (uint64_t)byte << 8 * (position & 7);
}

static void next_block(struct keccak *sponge)
{
    keccak_permute(sponge->lanes);
    sponge->position = 0;
}

/* Every rate is a whole number of words, so a word never crosses the end of a block. */
static bool word_fits(const struct keccak *sponge, size_t size)
{
    return sponge->position % 8 == 0 && size >= 8;
}

void keccak_init(struct keccak *sponge, enum keccak_function function)
{
    *sponge = (struct keccak){.rate = keccak_rate(function), .suffix = keccak_suffix(function)};
}

void keccak_absorb(struct keccak *sponge, const void *input, size_t size)
{
    const uint8_t *bytes = input;

    for (size_t step; size > 0; bytes += step, size -= step) {
        step = word_fits(sponge, size) ? 8 : 1;
        if (step == 8)
            sponge->lanes[sponge->position / 8] ^= keccak_load(bytes);
        else
            xor_byte(sponge, sponge->position, *bytes);
        sponge->position += step;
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
    for (size_t step; size > 0; bytes += step, size -= step) {
        if (sponge->position == sponge->rate)
            next_block(sponge);
        uint64_t word = sponge->lanes[sponge->position / 8];

        step = word_fits(sponge, size) ? 8 : 1;
        if (step == 8)
            keccak_store(bytes, word);
        else
            *bytes = (uint8_t)(word >> 8 * (sponge->position % 8));
        sponge->position += step;
    }
}

uint64_t keccak_squeeze_word(struct keccak *sponge)
{
    uint8_t bytes[8];

    keccak_squeeze(sponge, bytes, sizeof bytes);
    uint64_t word = keccak_load(bytes);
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
