/* Secrets as valgrind's undefined memory: a branch or an address that depends on one is an error.
 */
#ifndef ISOKEX_TESTS_TAINT_H
#define ISOKEX_TESTS_TAINT_H

#include <stdbool.h>
#include <stddef.h>

/* Aborts outside valgrind, where the test could not fail. */
void taint_secret(const void *bytes, size_t size);

/* Whether any bit still depends on a secret. An output that does not was never checked. */
bool taint_reached(const void *bytes, size_t size);

void taint_clear(const void *bytes, size_t size);

#endif
