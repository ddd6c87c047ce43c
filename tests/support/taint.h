/* Marks secrets as undefined memory, so that valgrind reports every branch or address that depends
 * on one. */
#ifndef ISOKEX_TESTS_TAINT_H
#define ISOKEX_TESTS_TAINT_H

#include <stdbool.h>
#include <stddef.h>

/* Exits outside valgrind, where the test could not fail. */
void taint_secret(const void *bytes, size_t size);

/* Whether any bit still depends on a secret. If an output does not, nothing was checked. */
bool taint_reached(const void *bytes, size_t size);

/* Whether every byte depends on a secret, as in a key or a seed it must. */
bool taint_covers(const void *bytes, size_t size);

void taint_clear(const void *bytes, size_t size);

/* How many bytes the code has declassified. valgrind sees nothing wrong with a branch on a
 * declassified secret, so each test also lists what each operation may declassify. */
extern size_t taint_declassified;

/* Exits unless that count is exactly `allowed`. Resets it. */
void taint_expect_declassified(size_t allowed, const char *operation);

#endif
