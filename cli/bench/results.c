#include "cli/bench/results.h"

#include <inttypes.h>
#include <math.h>

#include "cli/bench/csv.h"
#include "cli/io/report.h"

static void report_too_few(struct cli *cli, const char *name,
                           const struct latency_histogram *histogram)
{
    report_open_list(cli, name);
    for (const struct latency_mark *mark = latency_marks; mark->name; mark++)
        if (!histogram_supports(histogram, mark))
            report_text(cli, NULL, mark->name);
    report_close_list(cli);
}

static void report_latency(struct cli *cli, const char *name,
                           const struct latency_histogram *histogram)
{
    report_open(cli, name);
    if (cli->json)
        report_real(cli, "mean", histogram_mean_ms(histogram));
    else if (histogram->count)
        printf("%-*s mean %10.3f\n", LABEL_WIDTH, name, histogram_mean_ms(histogram));
    for (const struct latency_mark *mark = latency_marks; mark->name; mark++) {
        double ms = histogram_mark_ms(histogram, mark);
        if (cli->json)
            report_real(cli, mark->name, ms);
        else if (histogram_supports(histogram, mark))
            printf("%-*s %-4s %10.3f\n", LABEL_WIDTH, "", mark->name, ms);
    }
    report_close(cli);
}

static void report_histogram(struct cli *cli, const struct latency_histogram *histogram)
{
    uint64_t ceiling_us, count;
    report_open_list(cli, "histogram");
    for (size_t cursor = 0; (count = histogram_next_bar(histogram, &cursor, &ceiling_us));) {
        report_open(cli, NULL);
        report_real(cli, "le_ms", (double)ceiling_us / 1e3);
        report_count(cli, "count", count);
        report_close(cli);
    }
    report_close_list(cli);
}

/* Reports the run's CPU time for one operation, times `scale`. */
static void report_sides(struct cli *cli, const char *name, const struct bench_run *run,
                         double scale)
{
    static const char *const sides[] = {"initiator", "responder", "total"};
    report_open(cli, name);
    for (size_t side = NEAR; side <= BOTH; side++) {
        double value = run->cpu_ms[side] * scale;
        if (cli->json) {
            report_fine_real(cli, sides[side], value);
            continue;
        }
        printf("%-*s %-9s ", LABEL_WIDTH, side == NEAR ? name : "", sides[side]);
        if (isnan(value))
            printf("%10s\n", "unknown");
        else
            printf("%10.4f\n", value);
    }
    report_close(cli);
}

static void report_cost(const struct bench *bench, const struct bench_run *run)
{
    report_sides(bench->cli, "cpu_ms", run, 1);
    if (bench->wanted_rate > 0) {
        report_real(bench->cli, "for", bench->wanted_rate);
        report_sides(bench->cli, "cores", run, bench->wanted_rate / 1e3);
    }
}

static void report_setup(const struct bench *bench)
{
    struct cli *cli = bench->cli;
    report_text(cli, "op", option_word(OPT_OP, bench->op));
    if (bench->batch) {
        report_count(cli, "batch", bench->batch);
        report_text(cli, "unit", "keys");
    }
    report_text(cli, "suite", bench->suite);
    if (bench->op == OP_HANDSHAKE)
        report_text(cli, "flow", flow_word(bench));
    if (cli->json || bench->insecure)
        report_bool(cli, "insecure", bench->insecure);
    report_text(cli, "backend", bench->backend);
    report_count(cli, "workers", bench->workers);
    if (bench->far_host)
        report_text(cli, "to", cli->args.text[OPT_TO]);
    if (bench->warm_up_ns)
        report_real(cli, "warm_up_seconds", (double)bench->warm_up_ns / 1e9);
    if (bench->capacity > 0)
        report_real(cli, "capacity", bench->capacity);
}

static void report_figures(const struct bench *bench, const struct bench_run *run)
{
    struct cli *cli = bench->cli;
    if (run->load.percent > 0)
        report_real(cli, "load_percent", run->load.percent);
    if (run->load.concurrency)
        report_count(cli, "concurrency", run->load.concurrency);
    else
        report_real(cli, "rate", run->load.rate);
    report_real(cli, "seconds", run->seconds);
    report_count(cli, "completed", run->completed);
    report_count(cli, "compared", run->compared);
    report_count(cli, "mismatched", run->mismatched);
    report_count(cli, "failed", run->failed);
    report_count(cli, "busy", run->busy);
    if (cli->json || run->unsent)
        report_count(cli, "unsent", run->unsent);
    report_real(cli, "per_second", run->per_second);
    report_cost(bench, run);
    report_latency(cli, "latency_ms", &run->latency);
    if (run->busy)
        report_latency(cli, "busy_latency_ms", &run->busy_latency);
    if (!cli->json)
        return;
    report_too_few(cli, "too_few_samples", &run->latency);
    if (run->busy)
        report_too_few(cli, "busy_too_few_samples", &run->busy_latency);
    report_histogram(cli, &run->latency);
}

static void report_error(struct cli *cli, const struct bench_run *run)
{
    if (cli->json && run->first_code != ISOKEX_OK) {
        report_text(cli, "error", isokex_code_name(run->first_code));
        report_text(cli, "message", run->first_error);
    }
}

static bool judge(struct cli *cli, const struct bench_run *run)
{
    if (run->mismatched)
        notice("the two ends' keys differed %" PRIu64 " times", run->mismatched);
    if (run->failed)
        notice("%" PRIu64 " failed; the first: %s", run->failed, run->first_error);
    else if (run->first_code != ISOKEX_OK)
        notice("%s", run->first_error);
    if (went_well(run))
        return true;
    cli->failure = run->mismatched ? EXIT_FAILED : exit_status_of(run->first_code);
    return false;
}

bool results_report_run(const struct bench *bench, const struct bench_run *run)
{
    struct cli *cli = bench->cli;
    warn_if_insecure(cli, bench->insecure, bench->suite);
    if (cli->args.text[OPT_CSV]) {
        csv_print(bench, run, 1);
        return judge(cli, run);
    }
    report_open(cli, NULL);
    report_setup(bench);
    report_figures(bench, run);
    report_error(cli, run);
    report_close(cli);
    if (!cli->json && run->completed) {
        putchar('\n');
        histogram_draw(stdout, &run->latency);
    }
    return judge(cli, run);
}

static void print_cell(double value, int decimals)
{
    if (isnan(value))
        printf(" %9s", "-");
    else
        printf(" %9.*f", decimals, value);
}

static void print_table(const struct bench_sweep *sweep)
{
    printf("\n%4s %9s %9s", "load", "rate", "done/s");
    for (const struct latency_mark *mark = latency_marks; mark->name; mark++)
        printf(" %6s_ms", mark->name);
    printf(" %9s %6s %6s\n", "cpu_ms", "busy", "failed");
    for (const struct bench_run *run = sweep->steps; run < sweep->steps + sweep->count; run++) {
        printf("%3.0f%%", run->load.percent);
        print_cell(run->load.rate, run->load.rate < 1 ? 3 : 1);
        print_cell(run->per_second, run->load.rate < 1 ? 3 : 1);
        for (const struct latency_mark *mark = latency_marks; mark->name; mark++)
            print_cell(histogram_supports(&run->latency, mark)
                           ? histogram_mark_ms(&run->latency, mark)
                           : NAN,
                       3);
        print_cell(run->cpu_ms[BOTH], 4);
        printf(" %6" PRIu64 " %6" PRIu64 "\n", run->busy, run->failed + run->mismatched);
    }
}

bool results_report_sweep(const struct bench *bench, const struct bench_sweep *sweep)
{
    struct cli *cli = bench->cli;
    /* A sweep ends at the first step that goes badly. */
    const struct bench_run *last = &sweep->steps[sweep->count - 1];
    warn_if_insecure(cli, bench->insecure, bench->suite);
    if (cli->args.text[OPT_CSV]) {
        csv_print(bench, sweep->steps, sweep->count);
        return judge(cli, last);
    }
    report_open(cli, NULL);
    report_setup(bench);
    report_count(cli, "concurrency", sweep->flat_out.load.concurrency);
    report_cost(bench, &sweep->flat_out);
    if (cli->json) {
        report_open_list(cli, "steps");
        for (const struct bench_run *run = sweep->steps; run <= last; run++) {
            report_open(cli, NULL);
            report_figures(bench, run);
            report_close(cli);
        }
        report_close_list(cli);
    } else {
        print_table(sweep);
    }
    report_error(cli, last);
    report_close(cli);
    return judge(cli, last);
}
