/* Usage: test_faults [whole]. Corrupts each isogeny of a csidh512 action in turn, and counts the
 * faults that leave the result as it was. Those are the dummy steps, whose number reveals something
 * about the key. Without an argument the action is cut down to a few steps on every fifth prime. */
#include <stdlib.h>
#include <string.h>

#include "crypto/base/ct.h"
#include "tests/crypto/csidh/short_space.h"
#include "tests/support/unit.h"
#include "tests/support/wrap.h"

static size_t isogenies, victim;
static bool whole;

/* The linker sends the shipped engines' calls here. In a scalar field, a mask is one ct_mask. */
#define CORRUPT(name)                                                                              \
    WRAP(void, name, void *e, void *points, size_t count, uint8_t *kernel, const void *degree,     \
         ct_mask apply)                                                                            \
    {                                                                                              \
        kernel[0] ^= ++isogenies == victim;                                                        \
        __real_##name(e, points, count, kernel, degree, apply);                                    \
    }

CORRUPT(csidh512_portable_isogeny)
#ifdef __x86_64__
CORRUPT(csidh512_adx_isogeny)
#endif

static void act(uint8_t *result, const struct csidh_space *space, const int8_t *key, size_t fault)
{
    static const uint8_t seed[CSIDH_SEED_BYTES] = {1};
    const struct backend *adx = backend_choose("adx");

    isogenies = 0;
    victim = fault;
    csidh_act(result, adx != NULL ? adx : backend_choose("portable"), space, key, NULL, seed);
}

/* Returns how many faults changed nothing. *slack is how far the key stays inside its bounds. */
static size_t harmless_faults(size_t *slack, const char *name, bool cut)
{
    static const uint8_t seed[CSIDH_SEED_BYTES] = {2};
    static struct short_space shorter;
    const struct csidh_space *space = csidh_space_named(&csidh512, name);
    uint8_t right[CSIDH_MAX_CURVE_BYTES], faulty[CSIDH_MAX_CURVE_BYTES];
    int8_t key[CSIDH_MAX_KEY_BYTES];
    size_t steps = 0, harmless = 0;

    if (cut) {
        short_space_init(&shorter, space, 0, 0, false);
        for (size_t b = 0; b < space->batch_count; b += 5)
            shorter.bounds[b] = (uint8_t)(2 + (b & 1));
        space = &shorter.space;
    }
    csidh_key_sample(key, space, seed);
    *slack = 0;
    for (size_t b = 0; b < space->batch_count; b++) {
        steps += space->bounds[b];
        *slack += (size_t)(space->bounds[b] - abs(key[b]));
    }
    act(right, space, key, 0);
    assert_int_equal(isogenies, steps);
    assert_true(*slack > 0);

    for (size_t fault = 1; fault <= steps; fault++) {
        act(faulty, space, key, fault);
        harmless += memcmp(faulty, right, csidh512.curve_bytes) == 0;
    }
    print_message("%s: %zu of %zu faults changed nothing\n", name, harmless, steps);
    return harmless;
}

TEST_CASE(every_fault_changes_a_dummy_free_action)
{
    size_t slack;

    assert_int_equal(harmless_faults(&slack, "dummy-free", !whole), 0);
}

TEST_CASE(faults_find_exactly_the_dummy_steps_of_oayt_and_mcr)
{
    size_t slack, harmless;

    harmless = harmless_faults(&slack, "oayt", !whole);
    assert_int_equal(harmless, slack);
    harmless = harmless_faults(&slack, "mcr", true);
    assert_int_equal(harmless, slack);
}

int main(int argc, char **argv)
{
    whole = argc > 1 && strcmp(argv[1], "whole") == 0;
    return run_test_cases(NULL, NULL);
}
