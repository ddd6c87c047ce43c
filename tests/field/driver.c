/* Runs field operations on raw memory, for test_field.py.
 *
 *     driver                                 lists instances, whether they run, and operations
 *     driver INSTANCE OPERATION SIZE SLOTS   filters records
 *
 * A record is one block of SIZE bytes for each slot. SLOTS gives each operand's slot as a digit,
 * so "001" makes the output alias the first input. */
#include "tests/field/driver.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void list_instances(void)
{
    for (size_t i = 0; instances[i] != NULL; i++) {
        printf("%s %d", instances[i]->name, instance_runs_here(instances[i]));
        for (const struct operation *each = instances[i]->operations; each->name != NULL; each++)
            printf(" %s", each->name);
        putchar('\n');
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
        list_instances();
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
