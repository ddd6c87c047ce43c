/* Measures the stack that each engine needs, on a thread whose stack was painted beforehand. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/crypto/sike/jobs.h"

#define STACK_BYTES ((size_t)1 << 20)
#define PAGE_BYTES 4096
#define PAINT 0xc5

struct trial {
    const struct backend *backend;
    const struct sike_set *set;
    size_t count;
    struct exchange exchanges[BACKEND_MAX_LANES];
    uintptr_t top;
    bool succeeded;
};

static void *run_every_operation(void *argument)
{
    struct trial *t = argument;

    t->top = (uintptr_t)__builtin_frame_address(0);
    for (int operation = SIKE_KEYGEN; operation <= SIDH_DECAPS; operation++)
        t->succeeded &= exchanges_run(t->backend, t->set, operation, t->exchanges, t->count);
    return NULL;
}

static size_t stack_need(const struct backend *backend, const struct sike_set *set, size_t count)
{
    struct trial trial = {.backend = backend, .set = set, .count = count, .succeeded = true};
    uint8_t *stack = aligned_alloc(PAGE_BYTES, STACK_BYTES);
    pthread_attr_t attributes;
    pthread_t thread;
    size_t untouched = 0;

    assert_non_null(stack);
    memset(stack, PAINT, STACK_BYTES);
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstack(&attributes, stack, STACK_BYTES), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run_every_operation, &trial), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(trial.succeeded);
    while (stack[untouched] == PAINT)
        untouched++;
    size_t need = trial.top - (uintptr_t)(stack + untouched);
    pthread_attr_destroy(&attributes);
    free(stack);
    return need;
}

static void every_engine_stays_within_the_stated_stack(void **state)
{
    const struct backend *backend;

    (void)state;
    for (size_t i = 0; (backend = backend_built(i)) != NULL; i++) {
        for (size_t prime = 0; prime < SIKE_PRIME_COUNT && backend_runs_here(backend); prime++) {
            size_t alone = stack_need(backend, &sike_sets[prime], 1);
            size_t batch = stack_need(backend, &sike_sets[prime], backend->avx2_lanes ? 4 : 2);

            printf("%s on %-8s  alone %6zu bytes, in a batch %6zu\n", sike_sets[prime].name,
                   backend->name, alone, batch);
            assert_in_range(alone, 1, SIKE_MAX_STACK_BYTES);
            assert_in_range(batch, 1, SIKE_MAX_STACK_BYTES);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_engine_stays_within_the_stated_stack),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
