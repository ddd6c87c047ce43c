/* Times the field kernels.
 *
 *     bench_field                             a table for every instance that this CPU runs
 *     bench_field PREFIX...                   the same for instances whose names begin so
 *     bench_field INSTANCE/OPERATION COUNT    mean CPU nanoseconds per call
 *
 * The table is in cycles per call, by a clock calibrated on a chain of dependent additions. Its
 * limit is the schoolbook count of word products at one per cycle: the peak rate of MULX, and of
 * the four instructions that make a product in lanes on a core with four vector pipes. */
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "crypto/base/ct.h"
#include "tests/crypto/field/driver.h"

#define CALL_BATCHES 150
#define CLOCK_BATCHES 15
#define BATCH_NANOSECONDS 2e5
#define DOT_TERMS 8

static const char *const columns[] = {
    "mul",     "sqr",     "mul_add",  "dot",      "add",       "add_loose", "add_sub_loose",
    "fp2_mul", "fp2_sqr", "pair_mul", "pair_sqr", "is_square", "inv",
};

#define COLUMN_COUNT (sizeof columns / sizeof columns[0])

/* The padding keeps operands from sharing their low address bits, which stalls loads. */
static alignas(64) unsigned char memory[3][OPERAND_MAX_BYTES + 1088];

/* Puts valid elements in the operands. What another instance left there could read as subnormal
 * doubles, which are slow. */
static void fill_with_elements(const struct instance *instance)
{
    uint32_t seed = 3;

    for (size_t i = 0; i < sizeof memory / sizeof memory[0]; i++) {
        for (size_t j = 0; j < DOT_TERMS; j++, seed++) {
            void *operands[OPERAND_COUNT] = {memory[i] + j * instance->element_bytes, &seed};
            find_operation(instance, "set_small")->run(operands);
        }
    }
}

/* Most operations take the previous call's result as an input. Those whose result is loose, or is
 * no element, would then break their contract, so they get other operands. */
static double nanoseconds_per_call(const struct field_operation *operation, unsigned long count)
{
    uint32_t terms = DOT_TERMS;
    void *operands[OPERAND_COUNT] = {memory[0], memory[0], memory[1], memory[1], memory[2]};

    if (strcmp(operation->name, "dot") == 0) {
        operands[3] = &terms;
    } else if (strcmp(operation->name, "add_sub_loose") == 0) {
        operands[1] = memory[2];
    } else if (strcmp(operation->name, "add_loose") == 0 ||
               strcmp(operation->name, "is_square") == 0) {
        operands[1] = memory[1];
    }
    double start = (double)clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (unsigned long i = 0; i < count; i++)
        operation->run(operands);
    return ((double)clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (double)count;
}

static double nanoseconds_per_cycle(void)
{
    const unsigned additions = 1 << 19;
    uint64_t sum = 0, step = ct_barrier(1);
    double start = (double)clock_ns(CLOCK_THREAD_CPUTIME_ID);

#pragma GCC unroll 16
    for (unsigned i = 0; i < additions; i++)
        sum = ct_barrier(sum + step);
    double elapsed = (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    return elapsed / (double)sum;
}

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

/* Uses the fastest timing of the calls and of the clock, since noise only ever adds time. */
static double cycles_per_call(const struct field_operation *operation)
{
    unsigned long count =
        1 + (unsigned long)(BATCH_NANOSECONDS / nanoseconds_per_call(operation, 64));
    double call = 1e9, cycle = 1e9;

    /* The two measurements do not alternate: after scalar code, the vector units take milliseconds
     * to reach full rate. */
    for (unsigned batch = 0; batch < CALL_BATCHES; batch++)
        call = smaller(call, nanoseconds_per_call(operation, count));
    for (unsigned batch = 0; batch < CLOCK_BATCHES; batch++)
        cycle = smaller(cycle, nanoseconds_per_cycle());
    return call / cycle;
}

static void print_row(const struct instance *instance)
{
    double multiplication = 0;

    printf("%-19s %5u", instance->name, instance->lanes);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const struct field_operation *operation = find_operation(instance, columns[i]);
        fill_with_elements(instance);
        double cycles = operation != NULL ? cycles_per_call(operation) : 0;
        printf(operation != NULL ? " %9.0f" : "         -", cycles);
        if (i == 0)
            multiplication = cycles;
    }
    printf(" %9u %9.2f\n", instance->word_products, multiplication / instance->word_products);
}

static void print_table(int prefix_count, char **prefixes)
{
    printf("%-19s %5s", "cycles per call", "lanes");
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        printf(" %9.9s", columns[i]);
    printf(" %9s %9s\n", "mul limit", "mul/limit");
    for (size_t i = 0; instances[i] != NULL; i++) {
        const char *name = instances[i]->name;
        bool wanted =
            prefix_count == 0 && strncmp(name, "toy", 3) != 0 && !strstr(name, "portable32");
        for (int j = 0; j < prefix_count; j++)
            wanted |= strncmp(name, prefixes[j], strlen(prefixes[j])) == 0;
        if (wanted && instance_runs_here(instances[i]))
            print_row(instances[i]);
    }
}

int main(int argc, char **argv)
{
    char *slash = argc == 3 ? strchr(argv[1], '/') : NULL;

    if (slash == NULL) {
        print_table(argc - 1, argv + 1);
        return EXIT_SUCCESS;
    }
    *slash = '\0';
    const struct instance *instance = find_instance(argv[1]);
    const struct field_operation *operation = find_operation(instance, slash + 1);
    unsigned long count = strtoul(argv[2], NULL, 10);
    if (operation == NULL || count == 0) {
        fputs("bench_field: give an INSTANCE/OPERATION that this CPU runs, and a count\n", stderr);
        return 2;
    }
    fill_with_elements(instance);
    printf("%.1f\n", nanoseconds_per_call(operation, count));
    return EXIT_SUCCESS;
}
