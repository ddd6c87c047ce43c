/* Wiping the secrets that calls leave on a thread's stack. */
#ifndef ISOKEX_UTIL_STACK_H
#define ISOKEX_UTIL_STACK_H

#include <pthread.h>
#include <stddef.h>

/* Calls work(data), then zeroes the `depth` bytes of stack below the caller, which must exist.
 * Pages that were never written are only read, and so take no memory. */
void stack_run_and_wipe(void (*work)(void *data), void *data, size_t depth);

/* The wipe alone. It spares the few hundred bytes nearest to the caller. */
void stack_wipe(size_t depth);

/* Keeps the pages that these threads' stacks use out of swap. Each stack counts in full against
 * RLIMIT_MEMLOCK, so this does nothing unless half of that limit stays free for long-lived keys. */
void stacks_lock(const pthread_t *threads, size_t count, size_t stack_bytes);

#endif
