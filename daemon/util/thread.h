/* How the daemon starts each of its threads. */
#ifndef ISOKEX_UTIL_THREAD_H
#define ISOKEX_UTIL_THREAD_H

#include <pthread.h>
#include <stddef.h>

/* The thread has `depth` bytes of stack below its first frames, whatever `ulimit -s` says. It
 * blocks every signal: the loop handles them, and one would put secret registers on this stack.
 * Returns 0 or an error number. */
int thread_start(pthread_t *thread, size_t depth, void *(*run)(void *argument), void *argument);

/* The whole size of such a thread's stack. */
size_t thread_stack_size(size_t depth);

#endif
