/* Measures the stack that each engine needs, on a thread whose stack was painted beforehand. */
#include <stdio.h>

#include "tests/crypto/sike/jobs.h"
#include "tests/support/backends.h"
#include "tests/support/painted_stack.h"

struct stack_trial {
    const struct backend *backend;
    const struct sike_set *set;
    size_t count;
    struct sike_exchange exchanges[BACKEND_MAX_LANES];
    bool succeeded;
};

static void *run_every_operation(void *argument)
{
    struct stack_trial *t = argument;

    for (int operation = SIKE_KEYGEN; operation <= SIDH_DECAPS; operation++)
        t->succeeded &= exchanges_run(t->backend, t->set, operation, t->exchanges, t->count);
    return __builtin_frame_address(0);
}

static size_t stack_need(const struct backend *backend, const struct sike_set *set, size_t count)
{
    struct stack_trial trial = {.backend = backend, .set = set, .count = count, .succeeded = true};
    size_t need = stack_used_by(run_every_operation, &trial);

    assert_true(trial.succeeded);
    return need;
}

TEST_CASE(every_engine_stays_within_the_stated_stack)
{
    const struct backend *backend;

    for (size_t i = 0; (backend = backend_built(i)) != NULL; i++) {
        if (skip_backend(backend))
            continue;
        for (size_t prime = 0; prime < SIKE_PRIME_COUNT; prime++) {
            size_t alone = stack_need(backend, &sike_sets[prime], 1);
            size_t batch =
                stack_need(backend, &sike_sets[prime], backend->lanes > 1 ? backend->lanes : 2);

            printf("%s on %-8s  alone %6zu bytes, in a batch %6zu\n", sike_sets[prime].name,
                   backend->name, alone, batch);
            assert_in_range(alone, 1, SIKE_MAX_STACK_BYTES);
            assert_in_range(batch, 1, SIKE_MAX_STACK_BYTES);
        }
    }
}

int main(void)
{
    return run_test_cases(NULL, NULL);
}
