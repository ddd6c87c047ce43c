/* Measures the stack that ML-KEM needs, on a thread whose stack was painted beforehand. */
#include <stdio.h>

#include "crypto/mlkem/mlkem.h"
#include "tests/support/backends.h"
#include "tests/support/painted_stack.h"

#define ROOM MLKEM_SECRET_BYTES(MLKEM_MAX_RANK) /* Enough for any key or ciphertext. */

struct mlkem_trial {
    const struct backend *backend;
    const struct mlkem_set *set;
    uint8_t coins[MLKEM_KEYGEN_COINS], public_key[ROOM], secret_key[ROOM], ciphertext[ROOM];
    uint8_t sent[MLKEM_SHARED_BYTES], received[MLKEM_SHARED_BYTES];
};

static void *exchange(void *argument)
{
    struct mlkem_trial *t = argument;

    mlkem_keygen(t->backend, t->set, t->public_key, t->secret_key, t->coins);
    mlkem_encaps(t->backend, t->set, t->ciphertext, t->sent, t->public_key, NULL, t->coins);
    mlkem_decaps(t->backend, t->set, t->received, t->secret_key, NULL, t->ciphertext);
    return __builtin_frame_address(0);
}

static void check_stack(const struct backend *backend, const struct mlkem_set *set)
{
    struct mlkem_trial trial = {.backend = backend, .set = set, .sent = {1}};
    size_t need = stack_used_by(exchange, &trial);

    printf("%-11s on %-8s %6zu bytes\n", set->name, backend->name, need);
    assert_memory_equal(trial.sent, trial.received, MLKEM_SHARED_BYTES);
    assert_in_range(need, 1, MLKEM_MAX_STACK_BYTES);
}

TEST_CASE(every_back_end_stays_within_the_stated_stack)
{
    const struct backend *backend;

    for (size_t i = 0; (backend = backend_built(i)) != NULL; i++) {
        if (!skip_backend(backend)) {
            check_stack(backend, &mlkem768);
            check_stack(backend, &mlkem1024);
        }
    }
}

int main(void)
{
    return run_test_cases(NULL, NULL);
}
