#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/bench/bench.h"
#include "cli/bench/far_host.h"
#include "cli/io/report.h"
#include "common/clock.h"

#define PROGRESS_PERIOD_NS 200000000
#define PROGRESS_WIDTH 30

/* A closed loop pauses after a `busy` answer. If it retried at once, it would measure only
 * refusals. */
#define BUSY_PAUSE_NS 1000000

static struct client_pair *add_pair(struct bench *bench)
{
    size_t limit = bench->far_host ? FAR_SLOTS / PAIR_CAPACITY : MAX_PAIRS;
    struct client_pair *pair = bench->pair_count < limit ? calloc(1, sizeof *pair) : NULL;
    if (!pair)
        return NULL;
    pair->index = bench->pair_count;
    for (size_t side = NEAR; side <= FAR && bench->socket_paths[side]; side++)
        pair->clients[side] = cli_open(bench->cli, bench->socket_paths[side]);
    for (size_t i = 0; i < PAIR_CAPACITY; i++) {
        pair->operations[i].next_free = pair->free;
        pair->free = &pair->operations[i];
    }
    return bench->pairs[bench->pair_count++] = pair;
}

static struct client_pair *pair_with_room(struct bench *bench)
{
    for (size_t i = 0; i < bench->pair_count; i++)
        if (bench->pairs[i]->free)
            return bench->pairs[i];
    return add_pair(bench);
}

static bool will_fail_again(enum isokex_code code)
{
    return code != ISOKEX_TIMEOUT && code != ISOKEX_DISCONNECTED && code != ISOKEX_CANCELLED;
}

static void note_failure(struct bench_run *run, struct refusal why)
{
    if (run->first_code == ISOKEX_OK) {
        run->first_code = why.code;
        snprintf(run->first_error, sizeof run->first_error, "%s", why.error);
    }
}

static struct refusal refusal_of(const isokex_call *call)
{
    return (struct refusal){isokex_result(call), isokex_error(call)};
}

static void count_refusal(struct bench_run *run, struct refusal why, size_t size,
                          uint64_t latency_ns)
{
    enum isokex_code code = why.code;
    if (code == ISOKEX_BUSY) {
        run->busy += size;
        histogram_add(&run->busy_latency, latency_ns);
        run->resume_ns = clock_now_ns() + BUSY_PAUSE_NS;
        return;
    }
    run->failed += size;
    note_failure(run, why);
    if (code == ISOKEX_NO_DAEMON || (run->completed == 0 && will_fail_again(code)))
        run->hopeless = true;
}

static void settle(struct bench *bench, struct bench_operation *operation, enum outcome outcome,
                   struct refusal why)
{
    if (outcome == RUNNING)
        return;
    struct bench_run *run = bench->run;
    uint64_t end_ns = operation->answered_ns ? operation->answered_ns : clock_now_ns();
    if (outcome == COMPLETED) {
        run->completed += operation->size;
        histogram_add(&run->latency, end_ns - operation->started_ns);
    } else if (outcome == MISMATCHED) {
        run->mismatched += operation->size;
    } else {
        count_refusal(run, why, operation->size, end_ns - operation->started_ns);
    }
    isokex_free(operation->calls[NEAR]);
    isokex_free(operation->calls[FAR]);
    isokex_free(operation->release);
    if (bench->far_host)
        far_host_forget(bench->far_host, operation);
    struct client_pair *pair = operation->pair;
    *operation = (struct bench_operation){.next_free = pair->free};
    pair->free = operation;
    run->running--;
}

static void start_one(struct bench *bench, uint64_t started_ns)
{
    struct bench_run *run = bench->run;
    struct client_pair *pair = pair_with_room(bench);
    size_t whole = later(bench->batch, 1), size = earlier(whole, run->load.count - run->started);
    uint64_t number = run->started / whole;
    run->started += size;
    if (!pair) {
        run->unsent += size;
        return;
    }
    struct bench_operation *operation = pair->free;
    pair->free = operation->next_free;
    *operation = (struct bench_operation){
        .pair = pair, .number = number, .size = size, .started_ns = started_ns};
    run->running++;
    settle(bench, operation, operation_start(bench, operation), refusal_of(NULL));
}

/* When the next operation should start; NEVER if none is left, or a closed loop is full. */
static uint64_t next_start(const struct bench_run *run, uint64_t now)
{
    if (run->hopeless || run->started >= run->load.count)
        return NEVER;
    if (run->load.concurrency && run->running >= run->load.concurrency)
        return NEVER;
    uint64_t due = run->resume_ns > now ? run->resume_ns : now;
    if (!run->load.concurrency)
        due = run->start_ns + (uint64_t)((double)run->started * 1e9 / run->load.rate);
    return due - run->start_ns < run->load.duration_ns ? due : NEVER;
}

/* Starts a bounded number, so that answers are still read when we fall behind. */
static void start_due(struct bench *bench)
{
    uint64_t now = clock_now_ns(), due;
    for (int i = 0; i < 16 * PAIR_CAPACITY && (due = next_start(bench->run, now)) <= now; i++)
        start_one(bench, due);
}

static void serve(struct bench *bench, isokex *client)
{
    isokex_process(client);
    for (isokex_call *call; (call = isokex_next(client));) {
        struct bench_operation *operation = isokex_data(call);
        if (isokex_result(call) != ISOKEX_OK)
            settle(bench, operation, REFUSED, refusal_of(call));
        else
            settle(bench, operation,
                   bench->far_host ? far_host_advance(bench, operation)
                                   : operation_advance(bench, operation, call),
                   refusal_of(NULL));
    }
}

static void give_up_on_older(struct bench *bench, uint64_t started_ns, struct refusal why)
{
    for (size_t i = 0; i < bench->pair_count * PAIR_CAPACITY; i++) {
        struct bench_operation *operation =
            &bench->pairs[i / PAIR_CAPACITY]->operations[i % PAIR_CAPACITY];
        if (operation->pair && operation->started_ns < started_ns)
            settle(bench, operation, REFUSED, why);
    }
}

/* While a handshake waits for the far host, no call of ours is under way that could time out. */
static void time_out_far_handshakes(struct bench *bench)
{
    uint64_t now = clock_now_ns(), timeout_ns = cli_timeout_ms(bench->cli) * UINT64_C(1000000);
    if (now - bench->far_host->timed_out_ns < PROGRESS_PERIOD_NS || now < timeout_ns)
        return;
    bench->far_host->timed_out_ns = now;
    give_up_on_older(bench, now - timeout_ns,
                     (struct refusal){ISOKEX_TIMEOUT, "a handshake with the far end timed out"});
}

static void hear_far_host(struct bench *bench, bool readable)
{
    struct far_verdict verdict;
    if (readable)
        far_wire_receive(&bench->far_host->wire);
    while (far_host_next_verdict(bench, &verdict))
        settle(bench, verdict.operation, verdict.outcome, verdict.why);
    struct refusal lost = {ISOKEX_UNREACHABLE, far_host_check(bench)};
    if (lost.error) {
        /* The result names only the first failure. */
        if (bench->run->first_code != ISOKEX_OK)
            notice("%s", lost.error);
        bench->run->hopeless = true;
        note_failure(bench->run, lost);
        give_up_on_older(bench, NEVER, lost);
    }
    time_out_far_handshakes(bench);
    far_wire_flush(&bench->far_host->wire);
}

static void poll_clients(struct bench *bench, uint64_t wait_ns)
{
    struct pollfd fds[2 * MAX_PAIRS + 1];
    size_t count = 2 * bench->pair_count;
    for (size_t i = 0; i < count; i++) {
        isokex *client = bench->pairs[i / 2]->clients[i % 2];
        fds[i] = (struct pollfd){isokex_fd(client), isokex_events(client), 0};
        int timeout = isokex_timeout(client);
        if (timeout >= 0 && (uint64_t)timeout * 1000000 < wait_ns)
            wait_ns = (uint64_t)timeout * 1000000;
    }
    const struct far_wire *wire = bench->far_host ? &bench->far_host->wire : NULL;
    fds[count] =
        wire ? (struct pollfd){wire->fd, far_wire_events(wire), 0} : (struct pollfd){.fd = -1};
    struct timespec wait = timespec_of(wait_ns);
    ppoll(fds, count + 1, &wait, NULL);
    for (size_t i = 0; i < count; i++) {
        isokex *client = bench->pairs[i / 2]->clients[i % 2];
        if (fds[i].revents || isokex_timeout(client) == 0)
            serve(bench, client);
    }
    if (wire)
        hear_far_host(bench, fds[count].revents & ~POLLOUT);
}

static void show_progress(const struct bench_run *run, uint64_t now)
{
    double elapsed = (double)(now - run->start_ns + 1);
    double done = run->load.count != UINT64_MAX
                      ? (double)(run->started - run->running) / (double)run->load.count
                      : elapsed / (double)run->load.duration_ns;
    fputs("\r[", stderr);
    for (int i = 0; i < PROGRESS_WIDTH; i++)
        fputc(i < done * PROGRESS_WIDTH ? '#' : '.', stderr);
    fputs("] ", stderr);
    if (run->load.percent > 0)
        fprintf(stderr, "at %g%%: ", run->load.percent);
    fprintf(stderr, "%" PRIu64 " done, %.1f/s, %" PRIu64 " busy, %" PRIu64 " failed\033[K",
            run->completed, (double)run->completed * 1e9 / elapsed, run->busy, run->failed);
    fflush(stderr);
}

void bench_run_load(struct bench *bench, struct bench_run *run, struct bench_load load)
{
    bool on_terminal = isatty(STDERR_FILENO) && !bench->cli->json;
    uint64_t now, shown_ns = 0;
    *run = (struct bench_run){.load = load, .cpu_ms = {NAN, NAN, NAN}};
    bench->run = run;
    bench->compared = 0;
    run->start_ns = clock_now_ns();
    for (;;) {
        start_due(bench);
        now = clock_now_ns();
        uint64_t due = next_start(run, now);
        if (due == NEVER && run->running == 0)
            break;
        if (on_terminal && now - shown_ns >= PROGRESS_PERIOD_NS)
            show_progress(run, shown_ns = now);
        uint64_t wait_ns = due > now ? due - now : 0;
        poll_clients(bench, wait_ns < PROGRESS_PERIOD_NS ? wait_ns : PROGRESS_PERIOD_NS);
    }
    run->compared = bench->compared;
    run->seconds = (double)(now - run->start_ns + 1) / 1e9;
    /* In an open loop, count the whole interval of the last operation. Otherwise a short run would
     * report a higher rate than it had. */
    if (!load.concurrency && (double)run->started / load.rate > run->seconds)
        run->seconds = (double)run->started / load.rate;
    run->per_second = (double)run->completed / run->seconds;
    if (on_terminal) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
}

void bench_disconnect(struct bench *bench)
{
    for (size_t i = 0; i < bench->pair_count; i++) {
        isokex_close(bench->pairs[i]->clients[NEAR]);
        isokex_close(bench->pairs[i]->clients[FAR]);
        free(bench->pairs[i]);
    }
}
