/* Measurements that consist of more than the load itself. */
#include <inttypes.h>
#include <math.h>

#include "cli/bench/bench.h"
#include "cli/io/report.h"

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

void bench_measure(struct bench *bench, struct bench_run *run, struct bench_load load)
{
    if (bench->warm_up_ns && !warm_up(bench, run, load))
        return;
    for (size_t side = NEAR; side <= FAR; side++)
        cpu_meter_start(&bench->meters[side]);
    bench_run_load(bench, run, load);
    if (run->completed == 0)
        return;
    for (size_t side = NEAR; side <= FAR; side++)
        cpu_meter_stop(&bench->meters[side]);
    for (size_t side = NEAR; side <= FAR; side++)
        run->cpu_ms[side] = cpu_meter_total(&bench->meters[side]) / (double)run->completed;
    if (!has_two_ends(bench))
        run->cpu_ms[FAR] = 0;
}
