/* Runs field operations on raw memory, for test_field.py.
 *
 *     driver                                 prints the kernels that this CPU runs
 *     driver INSTANCE OPERATION SIZE SLOTS   filters records
 *
 * A record is one block of SIZE bytes for each slot. SLOTS gives each operand's slot as a digit,
 * so "001" makes the output alias the first input. */
#include "tests/field/driver.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crypto/base/backend.h"

static void print_kernels(void)
{
    const struct backend *backend;

    for (size_t i = 0; (backend = backend_built(i)) != NULL; i++) {
        if (backend_runs_here(backend))
            puts(backend->name);
    }
}

static int filter(const struct operation *operation, size_t size, const char *slots)
{
    static alignas(32) unsigned char memory[OPERAND_COUNT][OPERAND_MAX_BYTES];
    void *operands[OPERAND_COUNT] = {0};
    size_t used = 0;

    for (size_t i = 0; slots[i] != '\0'; i++) {
        size_t slot = (size_t)(slots[i] - '0');
        if (slot >= OPERAND_COUNT)
            return EXIT_FAILURE;
        operands[i] = memory[slot];
        used = slot < used ? used : slot + 1;
    }
    while (used > 0) {
        for (size_t i = 0; i < used; i++) {
            if (fread(memory[i], size, 1, stdin) != 1)
                return i == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
        operation->run(operands);
        for (size_t i = 0; i < used; i++)
            fwrite(memory[i], size, 1, stdout);
    }
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        print_kernels();
        return EXIT_SUCCESS;
    }
    const struct operation *operation = argc == 5 ? find_operation(argv[1], argv[2]) : NULL;
    size_t size = operation != NULL ? strtoul(argv[3], NULL, 10) : 0;
    if (size == 0 || size > OPERAND_MAX_BYTES || strlen(argv[4]) > OPERAND_COUNT) {
        fputs("usage: driver [INSTANCE OPERATION SIZE SLOTS]\n", stderr);
        return 2;
    }
    return filter(operation, size, argv[4]);
}
