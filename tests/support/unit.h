/* cmocka, after the headers that it needs, and tests that need no list of their names. */
#ifndef ISOKEX_TESTS_UNIT_H
#define ISOKEX_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static struct CMUnitTest unit_tests[64]; /* cmocka passes over the unused ones. */
static size_t unit_test_count;

/* Begins the definition of a test, and adds it to those that run_test_cases runs. */
#define TEST_CASE(name)                                                                            \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        unit_tests[unit_test_count++] = (struct CMUnitTest)cmocka_unit_test(name);                 \
    }                                                                                              \
    static void name(void **state __attribute__((unused)))

/* Runs each between these two, which may be NULL. Returns 1 if any failed, or if there is none. */
static inline int run_test_cases(CMFixtureFunction set_up, CMFixtureFunction tear_down)
{
    for (size_t i = 0; i < unit_test_count; i++) {
        unit_tests[i].setup_func = set_up;
        unit_tests[i].teardown_func = tear_down;
    }
    return unit_test_count == 0 || cmocka_run_group_tests(unit_tests, NULL, NULL) != 0;
}

#endif
