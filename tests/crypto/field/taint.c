/* Runs every function of every instance on secret operands. None is skipped: valgrind runs the
 * kernels of adx and avx2 whatever CPUID says, and ifma_stand_ins.c replaces those of ifma. */
#include "tests/support/taint.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/crypto/field/driver.h"

#define DOT_TERMS 3
#define SECRET_BYTES (OPERAND_MAX_BYTES / 2)

static bool output_depends_on_secrets(const struct field_operation *operation)
{
    static alignas(64) uint32_t memory[OPERAND_COUNT][OPERAND_MAX_BYTES / sizeof(uint32_t)];
    void *operands[OPERAND_COUNT];

    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        operands[i] = memset(memory[i], 0, SECRET_BYTES);
        if (i > 0)
            taint_secret(memory[i], SECRET_BYTES);
    }
    if (strcmp(operation->name, "dot") == 0)
        memory[3][0] = DOT_TERMS;
    operation->run(operands);
    return taint_reached(memory[0], SECRET_BYTES);
}

int main(void)
{
    int status = EXIT_SUCCESS;

    for (size_t i = 0; instances[i] != NULL; i++) {
        for (const struct field_operation *each = instances[i]->operations; each->name != NULL;
             each++) {
            bool has_input = strcmp(each->name, "one") != 0;
            if (output_depends_on_secrets(each) != has_input) {
                fprintf(stderr, "%s/%s: the taint was not tracked\n", instances[i]->name,
                        each->name);
                status = EXIT_FAILURE;
            }
        }
    }
    return status;
}
