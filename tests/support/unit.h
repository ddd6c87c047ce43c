/* cmocka, after the headers that it needs and does not include itself. */
#ifndef ISOKEX_TESTS_UNIT_H
#define ISOKEX_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Begins the definition of a test that does not use cmocka's state. */
#define TEST_CASE(name) static void name(void **state __attribute__((unused)))

/* An entry for a test that runs between its file's set_up and tear_down. */
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#endif
