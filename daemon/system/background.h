/* Work that may block, such as reading a file or syncing one, on a thread that lives only for it.
 * Neither the workers nor libuv's pool would do, since either may be kept busy by others.
 * Call these from the loop thread. */
#ifndef ISOKEX_SYSTEM_BACKGROUND_H
#define ISOKEX_SYSTEM_BACKGROUND_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

struct errand {
    uv_async_t wake;
    pthread_t thread;
    bool running, has_thread;
    atomic_bool worked;
    void (*work)(void *data), (*done)(void *data);
    void *data;
};

void errand_open(struct errand *errand, uv_loop_t *loop);

/* Runs work(data) off the loop, and later done(data) on it. Needs an errand that is not running.
 * If no thread can be made, the work is done here and now. */
void errand_start(struct errand *errand, void (*work)(void *data), void (*done)(void *data),
                  void *data);

/* If the work ends within this time, calls `done` now. */
void errand_await(struct errand *errand, unsigned milliseconds);

/* Waits for the work, and for any that `done` starts. */
void errand_finish(struct errand *errand);

/* Needs an errand that is not running. */
void errand_close(struct errand *errand);

#endif
