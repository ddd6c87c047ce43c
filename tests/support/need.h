/* Checks for the test programs that run without cmocka. */
#ifndef ISOKEX_TESTS_NEED_H
#define ISOKEX_TESTS_NEED_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Unless the condition holds, prints the problem and ends the program with a failure. */
static inline void need(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "%s\n", problem);
        exit(EXIT_FAILURE);
    }
}

#endif
