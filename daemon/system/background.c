#include "daemon/system/background.h"

#include "daemon/util/stack.h"
#include "daemon/util/thread.h"

#include <time.h>

/* The modules behind getpwnam may need much. Our own work, which sees secrets, needs little. */
#define STACK_BYTES ((size_t)1 << 20)
#define WIPED_BYTES ((size_t)128 << 10)

static void report(struct errand *errand)
{
    errand->worked = true;
    uv_async_send(&errand->wake);
}

static void *run(void *argument)
{
    struct errand *errand = argument;

    stack_run_and_wipe(errand->work, errand->data, WIPED_BYTES);
    report(errand);
    return NULL;
}

void errand_start(struct errand *errand, void (*work)(void *data), void (*done)(void *data),
                  void *data)
{
    errand->work = work;
    errand->done = done;
    errand->data = data;
    errand->worked = false;
    errand->running = true;
    errand->has_thread = thread_start(&errand->thread, STACK_BYTES, run, errand) == 0;
    if (!errand->has_thread) {
        work(data);
        report(errand);
    }
}

static void conclude(struct errand *errand)
{
    if (errand->has_thread)
        pthread_join(errand->thread, NULL);
    errand->running = false;
    errand->done(errand->data);
}

/* The wake-up may be left over from earlier work, which errand_await has concluded. */
static void on_wake(uv_async_t *wake)
{
    struct errand *errand = wake->data;

    if (errand->running && errand->worked)
        conclude(errand);
}

void errand_open(struct errand *errand, uv_loop_t *loop)
{
    uv_async_init(loop, &errand->wake, on_wake);
    errand->wake.data = errand;
}

void errand_await(struct errand *errand, unsigned milliseconds)
{
    const struct timespec pause = {.tv_nsec = 100000};
    uint64_t until_ns = uv_hrtime() + milliseconds * UINT64_C(1000000);

    while (errand->running && !errand->worked && uv_hrtime() < until_ns)
        nanosleep(&pause, NULL);
    on_wake(&errand->wake);
}

void errand_finish(struct errand *errand)
{
    while (errand->running)
        conclude(errand);
}

void errand_close(struct errand *errand)
{
    uv_close((uv_handle_t *)&errand->wake, NULL);
}
