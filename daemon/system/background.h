/* Work that may block, such as reading a file or syncing one, on a thread that lives only for it.
 * Neither the workers nor libuv's pool would do, since either may be kept busy by others.
 * Call these from the loop thread. */
#ifndef ISOKEX_SYSTEM_BACKGROUND_H
#define ISOKEX_SYSTEM_BACKGROUND_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

struct background {
    uv_async_t wake;
    pthread_t thread;
    bool running, has_thread;
    atomic_bool worked;
    void (*work)(void *data), (*done)(void *data);
    void *data;
};

void background_open(struct background *task, uv_loop_t *loop);

/* Runs work(data) off the loop, and later done(data) on it. Needs a task that is not running.
 * If no thread can be made, the work is done here and now. */
void background_start(struct background *task, void (*work)(void *data), void (*done)(void *data),
                      void *data);

/* If the work ends within this time, calls `done` now. */
void background_await(struct background *task, unsigned milliseconds);

/* Waits for the work, and for any that `done` starts. */
void background_finish(struct background *task);

/* Finishes it first. */
void background_close(struct background *task);

#endif
