#include "cli/bench/results.h"

#include <inttypes.h>

#include "cli/io/report.h"

static void report_latency(struct cli *cli, const char *name,
                           const struct latency_histogram *histogram)
{
    static const struct {
        const char *name;
        unsigned thousandths;
    } marks[] = {{"p50", 500}, {"p90", 900}, {"p99", 990}, {"p999", 999}, {"max", 1000}};
    double mean_ms = histogram->count ? histogram->sum_ns / (double)histogram->count / 1e6 : 0;
    report_open(cli, name);
    if (cli->json)
        report_real(cli, "mean", mean_ms);
    else
        printf("%-*s mean %10.3f\n", LABEL_WIDTH, name, mean_ms);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        double ms = (double)histogram_percentile(histogram, marks[i].thousandths) / 1e6;
        if (cli->json)
            report_real(cli, marks[i].name, ms);
        else
            printf("%-*s %-4s %10.3f\n", LABEL_WIDTH, "", marks[i].name, ms);
    }
    report_close(cli);
}

static void report_setup(const struct bench *bench, const struct bench_run *run)
{
    struct cli *cli = bench->cli;
    uint32_t flow = bench->options.flow ? bench->options.flow : ISOKEX_FLOW_FSXY;
    report_text(cli, "op", option_word(OPT_OP, bench->op));
    if (bench->batch) {
        report_count(cli, "batch", bench->batch);
        report_text(cli, "unit", "keys");
    }
    report_text(cli, "suite", bench->suite);
    if (bench->op == OP_HANDSHAKE)
        report_text(cli, "flow", option_word(OPT_FLOW, flow));
    if (cli->json || bench->insecure)
        report_bool(cli, "insecure", bench->insecure);
    report_text(cli, "backend", bench->backend);
    report_count(cli, "workers", bench->workers);
    if (run->load.concurrency)
        report_count(cli, "concurrency", run->load.concurrency);
    else
        report_real(cli, "rate", run->load.rate);
}

static void report_cpu(struct cli *cli, const double ms[2])
{
    const char *names[] = {"initiator", "responder", "total"};
    double values[] = {ms[NEAR], ms[FAR], ms[NEAR] + ms[FAR]};
    report_open(cli, "cpu_ms");
    for (size_t i = 0; i < 3; i++) {
        if (cli->json)
            report_fine_real(cli, names[i], values[i]);
        else
            printf("%-*s %-9s %10.4f\n", LABEL_WIDTH, i ? "" : "cpu_ms", names[i], values[i]);
    }
    report_close(cli);
}

bool results_report_run(const struct bench *bench, const struct bench_run *run)
{
    struct cli *cli = bench->cli;
    warn_if_insecure(cli, bench->insecure, bench->suite);
    report_open(cli, NULL);
    report_setup(bench, run);
    report_real(cli, "seconds", run->seconds);
    report_count(cli, "completed", run->completed);
    report_count(cli, "compared", run->compared);
    report_count(cli, "mismatched", run->mismatched);
    report_count(cli, "failed", run->failed);
    report_count(cli, "busy", run->busy);
    if (cli->json || run->unsent)
        report_count(cli, "unsent", run->unsent);
    report_real(cli, "per_second", run->per_second);
    report_cpu(cli, run->cpu_ms);
    report_latency(cli, "latency_ms", &run->latency);
    if (run->busy)
        report_latency(cli, "busy_latency_ms", &run->busy_latency);
    if (cli->json && run->failed) {
        report_text(cli, "error", isokex_code_name(run->first_code));
        report_text(cli, "message", run->first_error);
    }
    report_close(cli);
    if (!cli->json && run->completed) {
        putchar('\n');
        histogram_draw(stdout, &run->latency);
    }

    if (run->mismatched)
        notice("the two ends' keys differed %" PRIu64 " times", run->mismatched);
    if (run->failed)
        notice("%" PRIu64 " failed; the first: %s", run->failed, run->first_error);
    cli->failure = run->mismatched ? EXIT_FAILED : exit_status_of(run->first_code);
    return cli->failure == EXIT_DONE;
}
