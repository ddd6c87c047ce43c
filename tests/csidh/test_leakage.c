/* What CTIDH reveals is each step's success. This records exactly that, by replacing the
 * declassification hook of the shipped objects, and compares it between very different keys.
 * Usage: test_leakage [ACTIONS] */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "crypto/base/keccak.h"
#include "crypto/csidh/coin.h"
#include "crypto/csidh/csidh.h"
#include "crypto/curve/batch.h"

#include <cmocka.h>

#define BATCHES 14
#define SIGMAS 4.5

enum key_kind {
    LARGEST_PRIMES,
    SMALLEST_PRIMES,
    LARGEST_MIXED_SIGNS,
    ALL_DUMMIES,
    KINDS
};

struct tally {
    double tries, failures;
};

/* Follows the public schedule, to tell which job and batch each revealed bit belongs to. */
static struct observer {
    size_t jobs, job, batch;
    unsigned steps_left[BATCHES][KINDS];
    struct tally (*tallies)[BATCHES]; /* The first job's. */
} observer;

static unsigned long actions = 48;
static bool coin_is_rigged;

void __wrap_ct_declassify_bytes(void *bytes, size_t size);
uint64_t __wrap_keccak_squeeze_word(struct keccak *sponge);
uint64_t __real_keccak_squeeze_word(struct keccak *sponge);

static unsigned steps_left_in(size_t batch)
{
    unsigned sum = 0;

    for (size_t job = 0; job < observer.jobs; job++)
        sum += observer.steps_left[batch][job];
    return sum;
}

void __wrap_ct_declassify_bytes(void *bytes, size_t size)
{
    bool success = ((ct_mask *)bytes)->bits != 0;

    assert_int_equal(size, sizeof(ct_mask));
    for (size_t skipped = 0; observer.job == 0 && steps_left_in(observer.batch) == 0; skipped++) {
        assert_true(skipped < BATCHES); /* Else something other than a step was revealed. */
        observer.batch = (observer.batch + 1) % BATCHES;
    }
    if (observer.steps_left[observer.batch][observer.job] > 0) {
        observer.steps_left[observer.batch][observer.job] -= success;
        observer.tallies[observer.job][observer.batch].tries++;
        observer.tallies[observer.job][observer.batch].failures += !success;
    } else {
        assert_false(success);
    }
    observer.job = (observer.job + 1) % observer.jobs;
    if (observer.job == 0)
        observer.batch = (observer.batch + 1) % BATCHES;
}

/* Only the coin draws words, and 0 is heads. */
uint64_t __wrap_keccak_squeeze_word(struct keccak *sponge)
{
    return coin_is_rigged ? 0 : __real_keccak_squeeze_word(sponge);
}

static void make_key(int8_t *key, const struct csidh_space *space, enum key_kind kind)
{
    memset(key, 0, space->set->key_bytes);
    for (size_t b = 0; b < BATCHES && kind != ALL_DUMMIES; key += space->batches[b++].count) {
        int sign = kind == LARGEST_MIXED_SIGNS && b % 2 == 0 ? -1 : 1;

        key[kind == SMALLEST_PRIMES ? 0 : space->batches[b].count - 1] =
            (int8_t)(sign * space->bounds[b]);
    }
}

static void observe(struct tally (*tallies)[BATCHES], size_t first_kind, size_t jobs,
                    unsigned long number)
{
    const struct csidh_space *space = csidh512.spaces;
    int8_t keys[KINDS][CSIDH_MAX_KEY_BYTES];
    uint8_t seeds[KINDS][CSIDH_SEED_BYTES] = {0}, results[KINDS][CSIDH_MAX_CURVE_BYTES];
    struct csidh_action batch[KINDS];

    assert_int_equal(space->batch_count, BATCHES);
    observer = (struct observer){.jobs = jobs, .tallies = &tallies[first_kind]};
    for (size_t job = 0; job < jobs; job++) {
        make_key(keys[job], space, first_kind + job);
        memcpy(seeds[job], &number, sizeof number);
        seeds[job][CSIDH_SEED_BYTES - 1] = (uint8_t)(first_kind + job);
        batch[job] = (struct csidh_action){results[job], keys[job], NULL, seeds[job]};
        for (size_t b = 0; b < BATCHES; b++)
            observer.steps_left[b][job] = space->bounds[b];
    }
    csidh_act_batch(backend_choose(NULL), space, batch, jobs);
    for (size_t b = 0; b < BATCHES; b++)
        assert_int_equal(steps_left_in(b), 0);
}

/* For the first few kinds of key, how many rates of failure lie too far from 1 / (the batch's
 * smallest prime). Every other action runs in lanes, where there are any. */
static unsigned count_outliers(size_t kinds)
{
    bool lanes = csidh_batch_pays_from(backend_choose(NULL), &csidh512) <= kinds;
    struct tally tallies[KINDS][BATCHES] = {0};
    unsigned outliers = 0;

    for (unsigned long number = 0; number < actions; number++) {
        size_t jobs = lanes && number % 2 == 0 ? kinds : 1;

        for (size_t kind = 0; kind < kinds; kind += jobs)
            observe(tallies, kind, jobs, number);
    }
    for (size_t b = 0; b < BATCHES; b++) {
        double chance = 1.0 / csidh512.spaces->batches[b].primes[0].value;

        print_message("batch %2zu should fail %.4f:", b, chance);
        for (size_t kind = 0; kind < kinds; kind++) {
            struct tally tally = tallies[kind][b];
            double mean = tally.tries * chance;
            /* The added 2 allows for Poisson's longer tail where failures are rare. */
            bool far = fabs(tally.failures - mean) > SIGMAS * sqrt(mean * (1 - chance)) + 2;

            print_message(" %.4f%s", tally.failures / tally.tries, far ? "!" : " ");
            outliers += far;
        }
        print_message("\n");
    }
    return outliers;
}

static void every_key_fails_each_batch_at_the_same_rate(void **state)
{
    (void)state;
    coin_is_rigged = false;
    assert_int_equal(count_outliers(KINDS), 0);
}

static void without_the_coin_the_largest_primes_show(void **state)
{
    (void)state;
    coin_is_rigged = true;
    assert_true(count_outliers(LARGEST_PRIMES + 1) > 0);
}

static double chance_of_heads(uint32_t smallest, uint32_t degree, bool real)
{
    uint64_t last_heads = 0;

    for (uint64_t bit = UINT64_C(1) << 63; bit != 0; bit >>= 1) {
        if (coin_toss(last_heads | bit, smallest, degree, ct_from_bit(real)).bits)
            last_heads |= bit;
    }
    return ldexp((double)last_heads, -64);
}

/* No sample is large enough to tell 1/331 from 1/373, so the coin itself is measured. */
static void the_coin_levels_every_prime_of_every_batch(void **state)
{
    const struct csidh_space *spaces[] = {csidh512.spaces, csidh_space_named(&csidh512, "ctidh220"),
                                          csidh1024.spaces, csidh2048.spaces};

    (void)state;
    for (size_t s = 0; s < sizeof spaces / sizeof spaces[0]; s++) {
        for (size_t b = 0; b < spaces[s]->batch_count; b++) {
            const struct prime_batch *batch = &spaces[s]->batches[b];
            uint32_t smallest = batch->primes[0].value;

            for (size_t i = 0; i < batch->count; i++) {
                uint32_t degree = batch->primes[i].value;
                double real = chance_of_heads(smallest, degree, true) * (1 - 1.0 / degree);
                double dummy = chance_of_heads(smallest, degree, false);

                assert_true(fabs(real - (1 - 1.0 / smallest)) < 1e-15);
                assert_true(fabs(dummy - (1 - 1.0 / smallest)) < 1e-15);
            }
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_fails_each_batch_at_the_same_rate),
        cmocka_unit_test(without_the_coin_the_largest_primes_show),
        cmocka_unit_test(the_coin_levels_every_prime_of_every_batch),
    };

    if (argc > 1)
        actions = strtoul(argv[1], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
