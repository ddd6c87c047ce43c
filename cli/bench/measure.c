/* Which loads to run: the warm-up, the search for the capacity, and the steps of a sweep. */
#include <inttypes.h>

#include "cli/bench/bench.h"
#include "cli/bench/far_host.h"
#include "cli/io/report.h"
#include "common/clock.h"

#define MAX_CAPACITY_RUN_NS (5 * SECOND_NS)
#define CAPACITY_RUN_FOR_COUNT_NS (2 * SECOND_NS)

/* A worker is at its fastest with a job for each of its lanes, and the next ones waiting. */
#define FIRST_CONCURRENCY_PER_WORKER 8
#define MAX_SEARCHED_CONCURRENCY FAR_SLOTS
#define WORTHWHILE_GAIN 1.1
#define SATURATED_LATENCY_MS 500

static const double sweep_percents[SWEEP_STEPS] = {10, 25, 50, 70, 80, 90, 100};

/* False if the test cannot go on, and then *run is the warm-up, which says why. */
static bool warm_up(struct bench *bench, struct bench_run *run, struct bench_load load)
{
    load.duration_ns = bench->warm_up_ns;
    load.count = UINT64_MAX;
    bench_run_load(bench, run, load);
    if (run->hopeless || run->mismatched) {
        notice("the test ended in its warm-up");
        return false;
    }
    if (run->failed)
        notice("%" PRIu64 " failed in the warm-up; the first: %s", run->failed, run->first_error);
    return true;
}

/* The CPU time of the run that has just ended. */
static double far_cpu_ms(struct bench *bench)
{
    if (bench->far_host)
        return far_host_stop_meter(bench->far_host);
    return has_two_ends(bench) ? cpu_meter_total(&bench->meters[FAR]) : 0;
}

void bench_measure(struct bench *bench, struct bench_run *run, struct bench_load load)
{
    if (bench->warm_up_ns && !warm_up(bench, run, load))
        return;
    if (bench->far_host)
        far_host_start_meter(bench->far_host);
    for (size_t side = NEAR; side <= FAR; side++)
        cpu_meter_start(&bench->meters[side]);
    bench_run_load(bench, run, load);
    if (run->completed == 0)
        return;
    for (size_t side = NEAR; side <= FAR; side++)
        cpu_meter_stop(&bench->meters[side]);
    run->cpu_ms[FAR] = far_cpu_ms(bench) / (double)run->completed;
    run->cpu_ms[NEAR] = cpu_meter_total(&bench->meters[NEAR]) / (double)run->completed;
    run->cpu_ms[BOTH] = run->cpu_ms[NEAR] + run->cpu_ms[FAR];
}

/* Quadruples the concurrency of short trials while that raises the rate, and returns the best.
 * Returns 0 if a trial went badly, and then *run is that trial. */
static uint64_t find_concurrency(struct bench *bench, struct bench_run *run, uint64_t trial_ns)
{
    struct bench_load load = {.duration_ns = trial_ns, .count = UINT64_MAX};
    uint64_t best = FIRST_CONCURRENCY_PER_WORKER * later(bench->workers, 1);
    double best_rate = 0;
    for (load.concurrency = best; load.concurrency <= MAX_SEARCHED_CONCURRENCY;
         load.concurrency *= 4) {
        bench_run_load(bench, run, load);
        if (!went_well(run))
            return 0;
        bool gained = run->per_second > best_rate * WORTHWHILE_GAIN;
        if (run->per_second > best_rate) {
            best_rate = run->per_second;
            best = load.concurrency;
        }
        if (!gained || run->busy || histogram_mean_ms(&run->latency) > SATURATED_LATENCY_MS)
            break;
    }
    return best;
}

bool bench_find_capacity(struct bench *bench, struct bench_run *run, struct bench_load asked)
{
    struct bench_load load = {
        .concurrency = bench->cli->args.number[OPT_CONCURRENCY],
        .duration_ns = asked.count != UINT64_MAX ? CAPACITY_RUN_FOR_COUNT_NS
                                                 : earlier(asked.duration_ns, MAX_CAPACITY_RUN_NS),
        .count = UINT64_MAX,
    };
    if (!load.concurrency)
        load.concurrency = find_concurrency(bench, run, load.duration_ns / 4);
    if (!load.concurrency)
        return false;
    bench_measure(bench, run, load);
    if (went_well(run) && run->completed == 0) {
        run->first_code = ISOKEX_BUSY;
        snprintf(run->first_error, sizeof run->first_error,
                 "the capacity is unknown, since no operation got through");
    }
    bench->capacity = went_well(run) ? run->per_second : 0;
    return went_well(run);
}

struct bench_load bench_share_of_capacity(const struct bench *bench, struct bench_load load,
                                          double percent)
{
    load.concurrency = 0;
    load.percent = percent;
    load.rate = bench->capacity * percent / 100;
    return load;
}

void bench_step_up(struct bench *bench, struct bench_sweep *sweep, struct bench_load asked)
{
    for (sweep->count = 0; sweep->count < SWEEP_STEPS;) {
        struct bench_load load =
            bench_share_of_capacity(bench, asked, sweep_percents[sweep->count]);
        struct bench_run *run = &sweep->steps[sweep->count++];
        bench_measure(bench, run, load);
        if (!went_well(run))
            return;
    }
}
