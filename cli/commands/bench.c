/* bench: checks the options, starts the daemons, runs cli/bench/ and reports. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/bench/bench.h"
#include "cli/commands/commands.h"
#include "cli/io/report.h"
#include "cli/io/scratch_daemons.h"
#include "common/file.h"

#define DEFAULT_CONCURRENCY 8
#define DEFAULT_DURATION_MS 5000

/* Nobody releases the keys of --op new, so they must expire before they fill a quota. */
#define UNRELEASED_TTL_MS 500

static bool uses_link(const struct bench *bench)
{
    return bench->op == OP_KEY || bench->op == OP_NEW;
}

static bool has_two_ends(const struct bench *bench)
{
    return bench->op == OP_HANDSHAKE || uses_link(bench);
}

static bool check_options(const struct bench *bench)
{
    struct cli *cli = bench->cli;
    const char *const *text = cli->args.text;
    if (text[OPT_CONCURRENCY] && text[OPT_RATE])
        return fail_usage(cli, "choose --concurrency (a closed loop) or --rate (an open one)");
    if (text[OPT_DURATION] && text[OPT_COUNT])
        return fail_usage(cli, "choose --duration or --count");
    if (bench->options.flow == ISOKEX_FLOW_NIKE)
        return fail_usage(cli, "nike has no handshake to measure");
    if (!text[OPT_SOCKET] && (text[OPT_PEER] || text[OPT_PEER_SOCKET]))
        return fail_usage(cli, "--peer and --peer-socket go with --socket");
    if (text[OPT_SOCKET] && (text[OPT_WORKERS] || text[OPT_BACKEND]))
        return fail_usage(cli, "--workers and --backend are for private daemons, not --socket");
    if (text[OPT_SOCKET] && bench->op == OP_HANDSHAKE && !text[OPT_PEER_SOCKET])
        return fail_usage(cli, "a handshake needs the other daemon too: give --peer-socket");
    if (text[OPT_SOCKET] && uses_link(bench) && !text[OPT_PEER_SOCKET] && !text[OPT_PEER])
        return fail_usage(cli, "--op key and --op new need --peer-socket, or --peer if the other "
                               "daemon's socket is out of reach");
    if (text[OPT_SOCKET] && has_two_ends(bench) && (text[OPT_SUITE] || text[OPT_KEY_SPACE]))
        notice(
            "on running daemons the identities fix the suite and the key space, not the options");
    return true;
}

static void plan(struct bench *bench, struct cli *cli)
{
    const uint64_t *number = cli->args.number;
    uint64_t duration_ms = number[OPT_DURATION] ? number[OPT_DURATION] : DEFAULT_DURATION_MS;
    bench->cli = cli;
    bench->op = (enum bench_op)number[OPT_OP];
    bench->options = cli->options;
    if (bench->op == OP_NEW && !bench->options.ttl_ms)
        bench->options.ttl_ms = UNRELEASED_TTL_MS;
    bench->rate = cli->args.rate;
    if (!cli->args.text[OPT_RATE])
        bench->concurrency =
            number[OPT_CONCURRENCY] ? number[OPT_CONCURRENCY] : DEFAULT_CONCURRENCY;
    bench->count = number[OPT_COUNT] ? number[OPT_COUNT] : UINT64_MAX;
    bench->duration_ns = number[OPT_COUNT] ? UINT64_MAX : duration_ms * 1000000;
    bench->compare_every = number[OPT_COMPARE_EVERY] ? number[OPT_COMPARE_EVERY] : 1;
}

static bool find_daemons(struct bench *bench, struct scratch_daemons *set)
{
    struct cli *cli = bench->cli;
    if (cli->args.text[OPT_SOCKET]) {
        bench->socket_paths[NEAR] = cli->args.text[OPT_SOCKET];
        bench->socket_paths[FAR] = has_two_ends(bench) ? cli->args.text[OPT_PEER_SOCKET] : NULL;
        return true;
    }
    set->count = has_two_ends(bench) ? 2 : 1;
    set->linked = uses_link(bench);
    /* Primitives use no identity. With this suite, the daemon makes no one-time keys in advance,
     * which would disturb the measurement. */
    set->suite = has_two_ends(bench) ? cli->args.text[OPT_SUITE] : "x25519+mlkem768";
    bench->options.flags |= ISOKEX_ALLOW_INSECURE;
    for (size_t i = 0; i < set->count; i++)
        bench->socket_paths[i] = set->daemons[i].socket_path;
    return scratch_daemons_start(cli, set);
}

static bool learn_peer_name(struct bench *bench)
{
    struct cli *cli = bench->cli;
    const char *name = cli->args.text[OPT_PEER];
    if (!name && bench->socket_paths[FAR]) {
        isokex *far = cli_open(cli, bench->socket_paths[FAR]);
        bool ok = cli_await(cli, isokex_status(far));
        isokex_close(far);
        if (!ok)
            return false;
        name = isokex_result_daemon(cli->call)->name;
    }
    if ((size_t)snprintf(bench->peer, sizeof bench->peer, "%s", name ? name : "") >=
        sizeof bench->peer)
        return fail_usage(cli, "a peer's name has at most 63 characters");
    return true;
}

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

/* cli->call holds the near daemon's status. */
static void report_setup(const struct bench *bench)
{
    struct cli *cli = bench->cli;
    const struct isokex_daemon *daemon = isokex_result_daemon(cli->call);
    uint32_t flow = bench->options.flow ? bench->options.flow : ISOKEX_FLOW_FSXY;
    report_text(cli, "op", option_word(OPT_OP, bench->op));
    report_text(cli, "suite", bench->suite);
    if (bench->op == OP_HANDSHAKE)
        report_text(cli, "flow", option_word(OPT_FLOW, flow));
    if (cli->json || bench->insecure)
        report_bool(cli, "insecure", bench->insecure);
    report_text(cli, "backend", daemon->backend);
    report_count(cli, "workers", daemon->workers);
    if (bench->concurrency)
        report_count(cli, "concurrency", bench->concurrency);
    else
        report_real(cli, "rate", bench->rate);
}

static bool report_results(const struct bench *bench)
{
    struct cli *cli = bench->cli;
    double seconds = (double)(bench->elapsed_ns + 1) / 1e9;
    warn_if_insecure(cli, bench->insecure, bench->suite);
    report_open(cli, NULL);
    report_setup(bench);
    report_real(cli, "seconds", seconds);
    report_count(cli, "completed", bench->completed);
    report_count(cli, "compared", bench->compared);
    report_count(cli, "mismatched", bench->mismatched);
    report_count(cli, "failed", bench->failed);
    report_count(cli, "busy", bench->busy);
    if (cli->json || bench->unsent)
        report_count(cli, "unsent", bench->unsent);
    report_real(cli, "per_second", (double)bench->completed / seconds);
    report_latency(cli, "latency_ms", &bench->latency);
    if (bench->busy)
        report_latency(cli, "busy_latency_ms", &bench->busy_latency);
    if (cli->json && bench->failed) {
        report_text(cli, "error", isokex_code_name(bench->first_code));
        report_text(cli, "message", bench->first_error);
    }
    report_close(cli);
    if (!cli->json && bench->completed) {
        putchar('\n');
        histogram_draw(stdout, &bench->latency);
    }

    if (bench->mismatched)
        notice("the two ends' keys differed %" PRIu64 " times", bench->mismatched);
    if (bench->failed)
        notice("%" PRIu64 " failed; the first: %s", bench->failed, bench->first_error);
    cli->failure = bench->mismatched ? EXIT_FAILED : exit_status_of(bench->first_code);
    return cli->failure == EXIT_DONE;
}

static bool measure(struct bench *bench)
{
    struct cli *cli = bench->cli;
    isokex *near = cli_open(cli, bench->socket_paths[NEAR]);
    bool ok = learn_peer_name(bench) && operation_prepare(bench, near) &&
              cli_await(cli, isokex_status(near));
    isokex_close(near);
    if (!ok)
        return false;
    /* Each client pair takes four descriptors. */
    descriptors_raise_limit();
    bench_run_load(bench);
    return report_results(bench);
}

bool run_bench(struct cli *cli)
{
    struct scratch_daemons set = {0};
    struct bench *bench = calloc(1, sizeof *bench);
    if (!bench)
        return fail(cli, "out of memory");
    plan(bench, cli);
    bool ok = check_options(bench) && find_daemons(bench, &set) && measure(bench);
    scratch_daemons_stop(&set);
    isokex_free(bench->key_pair);
    isokex_free(bench->encapsulation);
    free(bench);
    return ok;
}
