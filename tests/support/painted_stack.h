/* Measures the stack that a function uses. It runs on a thread whose stack was filled with one
 * byte value beforehand, and the lowest byte that changed shows how deep it went. */
#ifndef ISOKEX_TESTS_PAINTED_STACK_H
#define ISOKEX_TESTS_PAINTED_STACK_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/unit.h"

/* Returns bytes. `run` returns its __builtin_frame_address(0), from which the depth is counted. */
static inline size_t stack_used_by(void *(*run)(void *), void *argument)
{
    const size_t size = (size_t)4 << 20;
    const uint8_t paint = 0xa5;
    uint8_t *stack = aligned_alloc(1 << 16, size), *lowest = stack;
    pthread_attr_t attributes;
    pthread_t thread;
    void *top;

    assert_non_null(stack);
    memset(stack, paint, size);
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstack(&attributes, stack, size), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run, argument), 0);
    assert_int_equal(pthread_join(thread, &top), 0);
    pthread_attr_destroy(&attributes);

    while (*lowest == paint)
        lowest++;
    size_t used = (uintptr_t)top - (uintptr_t)lowest;
    free(stack);
    return used;
}

#endif
