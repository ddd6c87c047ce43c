/* The cache of expanded ML-KEM keys. It lasts as long as the process, so each case takes keys that
 * no other has used, and starts from whatever the others left. */
#include <pthread.h>
#include <string.h>

#include "crypto/base/keccak.h"
#include "crypto/suite/kem.h"
#include "crypto/suite/mlkem_cache.h"
#include "tests/support/unit.h"

#define THREADS 4

static const struct backend *backend;

/* Any bytes will do for the cache. */
static void make_key(uint8_t key[SUITE_MAX_PUBLIC_BYTES], uint32_t number)
{
    memset(key, 0, SUITE_MAX_PUBLIC_BYTES);
    memcpy(key + mlkem768.public_bytes - sizeof number, &number, sizeof number);
}

static bool is_expansion_of(const struct mlkem_expanded *expanded, const struct mlkem_set *set,
                            const uint8_t *key)
{
    struct mlkem_expanded expected;

    mlkem_expand(backend, set, &expected, key);
    return memcmp(expanded->hash, expected.hash, sizeof expected.hash) == 0 &&
           memcmp(expanded->rows, expected.rows, (set->rank + 1) * set->rank * sizeof(poly)) == 0;
}

enum cache_outcome {
    FOUND,
    ADDED,
    LEFT_OUT,
};

static enum cache_outcome use(uint32_t number, bool is_identity)
{
    uint8_t key[SUITE_MAX_PUBLIC_BYTES];
    uint64_t hits = mlkem_cache_figures().hits;

    make_key(key, number);
    const struct mlkem_expanded *expanded =
        mlkem_cache_borrow(backend, &mlkem768, key, is_identity);
    mlkem_cache_give_back(expanded);
    return expanded == NULL ? LEFT_OUT : mlkem_cache_figures().hits > hits ? FOUND : ADDED;
}

/* Leaves only keys that were just used. */
static void fill(uint32_t first)
{
    for (uint32_t i = 0; i < MLKEM_CACHE_KEYS; i++)
        assert_int_equal(use(first + i, true), ADDED);
    assert_int_equal(mlkem_cache_figures().keys, MLKEM_CACHE_KEYS);
}

TEST_CASE(keys_that_differ_in_one_byte_or_in_their_size_are_kept_apart)
{
    uint8_t key[SUITE_MAX_PUBLIC_BYTES] = {0};

    for (size_t i = 0; i < 2 * mlkem768.public_bytes; i += 37) {
        const struct mlkem_set *set = i % 2 ? &mlkem1024 : &mlkem768;

        key[i / 2] ^= (uint8_t)(i % 2 == 0);
        const struct mlkem_expanded *expanded = mlkem_cache_borrow(backend, set, key, true);
        assert_true(expanded != NULL && is_expansion_of(expanded, set, key));
        mlkem_cache_give_back(expanded);
    }
}

TEST_CASE(ten_thousand_peers_in_turn_replace_few_keys_and_never_a_busy_one)
{
    size_t added = 0;

    fill(100000);
    for (uint32_t i = 0; i < 10000; i++) {
        added += use(200000 + i, false) == ADDED;
        if (i % 500 == 0)
            assert_int_equal(use(100000, false), FOUND);
    }
    assert_in_range(added, MLKEM_CACHE_KEYS, (10000 / MLKEM_CACHE_PATIENCE + 1) * MLKEM_CACHE_KEYS);
    assert_int_equal(mlkem_cache_figures().keys, MLKEM_CACHE_KEYS);
}

TEST_CASE(a_full_cache_takes_an_identity_at_once_and_a_peer_when_another_key_has_been_idle)
{
    size_t refusals = 0;

    fill(300000);
    assert_int_equal(use(310000, true), ADDED);
    assert_int_equal(use(310000, true), FOUND);
    while (use(310001, false) == LEFT_OUT)
        assert_true(++refusals < MLKEM_CACHE_PATIENCE);
    assert_true(refusals >= MLKEM_CACHE_PATIENCE - MLKEM_CACHE_KEYS - 1);
    assert_int_equal(use(310001, false), FOUND);
    assert_int_equal(use(310000, true), FOUND);
}

TEST_CASE(a_key_that_is_lent_is_not_replaced_and_one_in_the_making_is_not_lent)
{
    uint8_t key[SUITE_MAX_PUBLIC_BYTES];

    make_key(key, 400000);
    const struct mlkem_expanded *expanded = mlkem_cache_borrow(backend, &mlkem768, key, true);
    assert_int_equal(use(400000, true), LEFT_OUT);
    fill(410000);
    fill(420000);
    assert_true(is_expansion_of(expanded, &mlkem768, key));
    mlkem_cache_give_back(expanded);
    assert_int_equal(use(400000, true), FOUND);
}

/* Returns its argument if every key that it borrowed was right. */
static void *borrow_many(void *seed)
{
    uint8_t key[SUITE_MAX_PUBLIC_BYTES];
    struct keccak random;
    bool right = true;

    keccak_init(&random, SHAKE128);
    keccak_absorb(&random, seed, 1);
    for (size_t i = 0; i < 500; i++) {
        make_key(key, 500000 + keccak_squeeze_word(&random) % ((size_t)2 * MLKEM_CACHE_KEYS));
        const struct mlkem_expanded *expanded = mlkem_cache_borrow(backend, &mlkem768, key, true);
        right &= expanded == NULL || is_expansion_of(expanded, &mlkem768, key);
        mlkem_cache_give_back(expanded);
    }
    return right ? seed : NULL;
}

TEST_CASE(threads_that_replace_each_others_keys_always_get_the_right_one)
{
    uint64_t hits = mlkem_cache_figures().hits;
    pthread_t threads[THREADS];
    uint8_t seeds[THREADS];
    void *result;

    for (uint8_t i = 0; i < THREADS; i++) {
        seeds[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, borrow_many, &seeds[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
    assert_true(mlkem_cache_figures().hits > hits);
}

/* The status of one job on a key that handshakes would keep. */
static enum crypto_status run_job(enum job_operation operation, struct span secret,
                                  struct span public)
{
    static const uint8_t seed[JOB_SEED_BYTES];
    const struct scheme *scheme = suite_component(SUITE_DEFAULT, FAMILY_MLKEM);
    struct job_list list;
    struct plan plan = plan_begin_seeded(&list, seed);
    struct job *job =
        plan_add(&plan, (struct job_kind){scheme, operation, .recurs = true}, secret, public);

    assert_non_null(job);
    job_list_run(backend, &list);
    enum crypto_status status = job->status;
    job_list_clear(&list);
    return status;
}

TEST_CASE(a_kept_key_still_gets_both_checks_of_fips_203)
{
    uint8_t coins[MLKEM_KEYGEN_COINS] = {0}, public_key[MLKEM_PUBLIC_BYTES(3)];
    uint8_t secret_key[MLKEM_SECRET_BYTES(3)], ciphertext[MLKEM_CIPHERTEXT_BYTES(3)] = {0};
    uint8_t *inner_key = secret_key + MLKEM_PUBLIC_OFFSET(3);
    uint8_t *inner_hash = inner_key + sizeof public_key;
    struct span secret = SPAN_OF(secret_key), sent = SPAN_OF(ciphertext);
    uint64_t hits = mlkem_cache_figures().hits;

    mlkem_keygen(backend, &mlkem768, public_key, secret_key, coins);
    assert_int_equal(run_job(JOB_DECAPS, secret, sent), CRYPTO_OK);
    inner_hash[0] ^= 1;
    assert_int_equal(run_job(JOB_DECAPS, secret, sent), CRYPTO_DAMAGED_SECRET_KEY);
    inner_hash[0] ^= 1;
    memset(inner_key, 0xff, 2);
    for (int i = 0; i < 2; i++)
        assert_int_equal(run_job(JOB_DECAPS, secret, sent), CRYPTO_DAMAGED_SECRET_KEY);
    assert_int_equal(run_job(JOB_ENCAPS, NO_SPAN, SPAN(inner_key, sizeof public_key)),
                     CRYPTO_NOT_REDUCED);
    assert_int_equal(run_job(JOB_ENCAPS, NO_SPAN, SPAN_OF(public_key)), CRYPTO_OK);
    assert_int_equal(mlkem_cache_figures().hits - hits, 4);
}

int main(void)
{
    backend = backend_choose(NULL);
    return run_test_cases(NULL, NULL);
}
