#include "crypto/csidh/csidh.h"

#include <string.h>

#include "crypto/base/ct.h"
#include "crypto/base/keccak.h"
#include "crypto/curve/prime_batch.h"

const struct csidh_space *csidh_space_named(const struct csidh_set *set, const char *name)
{
    for (size_t i = 0; i < set->space_count; i++) {
        if (name == NULL || strcmp(name, set->spaces[i].name) == 0)
            return &set->spaces[i];
    }
    return NULL;
}

/* A number that is exactly uniform below a public limit. */
static uint64_t uniform_below(uint64_t limit, struct keccak *coins)
{
    uint64_t mask = 0, value;

    while (mask < limit - 1)
        mask = 2 * mask + 1;
    do {
        value = keccak_squeeze_word(coins) & mask;
        /* Public: a rejected draw says nothing about the one that is kept. */
    } while (!ct_declassify(ct_less(value, limit)));
    return value;
}

/* counts[r] = how many vectors of this length have a sum of |e| at most r: Delannoy's numbers. */
static void count_vectors(uint64_t *counts, size_t length, size_t bound)
{
    for (size_t r = 0; r <= bound; r++)
        counts[r] = 1;
    while (length-- > 0) {
        uint64_t diagonal = 1;

        for (size_t r = 1; r <= bound; r++) {
            uint64_t shorter = counts[r];

            counts[r] += counts[r - 1] + diagonal;
            diagonal = shorter;
        }
    }
}

/* Draws a uniform vector whose sum of |e| is at most the bound. It draws the vector's rank among
 * all such vectors, and then finds its entries one by one. Each search runs over the budget that
 * the entry would leave, and not over the entry, so that no array index is secret. */
static void sample_ball(int8_t *key, size_t length, size_t bound, struct keccak *coins)
{
    uint64_t counts[INT8_MAX + 1], budget = bound;

    count_vectors(counts, length, bound);
    uint64_t rank = uniform_below(counts[bound], coins);

    for (size_t i = 0; i < length; i++) {
        ct_mask found = ct_from_bit(0);
        uint64_t entry = 0, next_budget = 0;

        count_vectors(counts, length - 1 - i, bound);
        for (size_t left = 0; left <= bound; left++) {
            for (uint64_t negative = 0; negative < 2; negative++) {
                /* The entry must fit the budget, and 0 counts once, as positive. */
                ct_mask open = ct_and(ct_not(found), ct_less(left + negative, budget + 1));
                ct_mask here = ct_and(open, ct_less(rank, counts[left]));

                entry = ct_select(here, negative ? left - budget : budget - left, entry);
                next_budget = ct_select(here, left, next_budget);
                rank -= ct_xor(open, here).bits & counts[left];
                found = ct_or(found, here);
            }
        }
        key[i] = (int8_t)entry;
        budget = next_budget;
    }
}

void csidh_key_sample(int8_t *key, const struct csidh_space *space,
                      const uint8_t seed[CSIDH_SEED_BYTES])
{
    struct keccak coins;

    keccak_init(&coins, SHAKE256);
    keccak_absorb(&coins, "k", 1);
    keccak_absorb(&coins, seed, CSIDH_SEED_BYTES);
    for (size_t b = 0; b < space->batch_count; key += space->batches[b++].count) {
        size_t bound = space->bounds[b];

        if (space->method == CSIDH_MCR)
            *key = (int8_t)uniform_below(bound + 1, &coins);
        else if (space->method == CSIDH_DUMMY_FREE)
            *key = (int8_t)(2 * uniform_below(bound + 1, &coins) - bound);
        else
            sample_ball(key, space->batches[b].count, bound, &coins);
    }
    wipe(&coins, sizeof coins);
}

enum crypto_status csidh_key_check(const struct csidh_space *space, const int8_t *key, size_t size)
{
    ct_mask outside = ct_from_bit(0);

    if (size != space->set->key_bytes)
        return CRYPTO_WRONG_LENGTH;
    for (size_t b = 0; b < space->batch_count; b++) {
        uint64_t sum = 0;

        for (size_t i = 0; i < space->batches[b].count; i++) {
            uint64_t byte = (uint8_t)*key++;
            ct_mask negative = ct_from_bit(byte >> 7);

            sum += ct_select(negative, 256 - byte, byte);
            if (space->method == CSIDH_MCR)
                outside = ct_or(outside, negative);
        }
        outside = ct_or(outside, ct_less(space->bounds[b], sum));
        if (space->method == CSIDH_DUMMY_FREE)
            outside = ct_or(outside, ct_from_bit((sum ^ space->bounds[b]) & 1));
    }
    /* Public: a key outside its space is refused, and all others give the same answer. */
    return ct_declassify(outside) ? CRYPTO_KEY_OUTSIDE_SPACE : CRYPTO_OK;
}

/* CIRCL packs two signed 4-bit exponents into each byte, the high one first. */
void csidh_key_from_circl(int8_t *key, const uint8_t packed[CSIDH_CIRCL_KEY_BYTES])
{
    for (size_t i = 0; i < CSIDH_CIRCL_KEY_BYTES; i++) {
        key[2 * i] = (int8_t)(((packed[i] >> 4) ^ 8) - 8);
        key[2 * i + 1] = (int8_t)(((packed[i] & 15) ^ 8) - 8);
    }
}
