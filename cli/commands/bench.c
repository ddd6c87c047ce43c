/* bench: checks the options, starts the daemons, runs cli/bench/ and reports. */
#include <stdlib.h>

#include "cli/bench/far_host.h"
#include "cli/bench/plot.h"
#include "cli/bench/results.h"
#include "cli/bench/serve.h"
#include "cli/commands/commands.h"
#include "cli/io/report.h"
#include "cli/io/scratch_daemons.h"
#include "cli/io/tcp.h"
#include "common/file.h"

#define DEFAULT_CONCURRENCY 8
#define DEFAULT_DURATION_MS 5000

/* Nobody releases the keys of --op new, so they must expire before they fill a quota. */
#define UNRELEASED_TTL_MS 500

/* The far end has no say in the load. */
#define SERVE_OPTIONS                                                                              \
    OPTIONS(OPT_SERVE, OPT_OP, OPT_SUITE, OPT_FLOW, OPT_KEY_SPACE, OPT_WORKERS, OPT_BACKEND,       \
            OPT_SERVICE, OPT_PEER, OPT_SOCKET, OPT_TIMEOUT, OPT_WAIT, OPT_JSON,                    \
            OPT_ALLOW_INSECURE)

static bool check_far_options(const struct bench *bench)
{
    struct cli *cli = bench->cli;
    const char *const *text = cli->args.text;
    const char *address = text[OPT_SERVE] ? text[OPT_SERVE] : text[OPT_TO];
    if (!address)
        return true;
    if (text[OPT_SERVE] && text[OPT_TO])
        return fail_usage(cli, "choose --serve (on the far host) or --to (on this one)");
    for (enum option option = 0; option < OPTION_COUNT && text[OPT_SERVE]; option++)
        if (text[option] && !options_contain(SERVE_OPTIONS, option))
            return fail_usage(cli, "--serve takes no --%s; the end with --to sets the load",
                              option_name(option));
    if (bench->op != OP_HANDSHAKE)
        return fail_usage(cli, "--serve and --to run only --op handshake; for keys by id across a "
                               "network, give --socket and --peer");
    if (text[OPT_PEER_SOCKET])
        return fail_usage(cli, "choose --to or --peer-socket");
    if (cli->args.number[OPT_CONCURRENCY] > FAR_SLOTS)
        return fail_usage(cli, "with --to, --concurrency is at most %d", FAR_SLOTS);
    return check_address(cli, address);
}

static bool check_output_options(struct cli *cli)
{
    const char *const *text = cli->args.text;
    if (text[OPT_CSV] && text[OPT_JSON])
        return fail_usage(cli, "choose --csv or --json");
    if (text[OPT_PLOT] && !text[OPT_SWEEP])
        return fail_usage(cli, "--plot draws the steps of --sweep, so give that too");
    return !text[OPT_PLOT] || plot_check_path(cli, text[OPT_PLOT]);
}

static bool check_options(const struct bench *bench)
{
    struct cli *cli = bench->cli;
    const char *const *text = cli->args.text;
    if (text[OPT_SWEEP] && text[OPT_RATE])
        return fail_usage(cli, "choose --rate or --sweep, which sets the rates itself");
    if (text[OPT_CONCURRENCY] && text[OPT_RATE] && !cli->args.rate_is_percent)
        return fail_usage(cli, "choose --concurrency (a closed loop) or --rate (an open one)");
    if (text[OPT_DURATION] && text[OPT_COUNT])
        return fail_usage(cli, "choose --duration or --count");
    if (bench->batch && (!uses_link(bench) || text[OPT_FRESH]))
        return fail_usage(cli, "--batch goes with --op key or --op new, and not with --fresh");
    if (bench->options.flow == ISOKEX_FLOW_NIKE)
        return fail_usage(cli, "nike has no handshake to measure");
    if (!text[OPT_SOCKET] && (text[OPT_PEER] || text[OPT_PEER_SOCKET]))
        return fail_usage(cli, "--peer and --peer-socket go with --socket");
    if (text[OPT_SOCKET] && (text[OPT_WORKERS] || text[OPT_BACKEND]))
        return fail_usage(cli, "--workers and --backend are for private daemons, not --socket");
    if (text[OPT_SOCKET] && bench->op == OP_HANDSHAKE && !text[OPT_PEER_SOCKET] && !text[OPT_TO] &&
        !text[OPT_SERVE])
        return fail_usage(cli,
                          "a handshake needs the other daemon too: give --peer-socket or --to");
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
    bench->cli = cli;
    bench->op = (enum bench_op)number[OPT_OP];
    bench->options = cli->options;
    if (bench->op == OP_NEW && !bench->options.ttl_ms)
        bench->options.ttl_ms = UNRELEASED_TTL_MS;
    bench->wanted_rate = cli->args.real[OPT_FOR];
    bench->warm_up_ns = number[OPT_WARM_UP] * 1000000;
    bench->batch = (size_t)number[OPT_BATCH];
    bench->compare_every = number[OPT_COMPARE_EVERY] ? number[OPT_COMPARE_EVERY] : 1;
}

static struct bench_load load_asked(const struct arguments *args)
{
    const uint64_t *number = args->number;
    uint64_t duration_ms = number[OPT_DURATION] ? number[OPT_DURATION] : DEFAULT_DURATION_MS;
    uint64_t concurrency = number[OPT_CONCURRENCY] ? number[OPT_CONCURRENCY] : DEFAULT_CONCURRENCY;
    return (struct bench_load){
        .concurrency = args->text[OPT_RATE] ? 0 : concurrency,
        .rate = args->real[OPT_RATE],
        .duration_ns = number[OPT_COUNT] ? UINT64_MAX : duration_ms * 1000000,
        .count = number[OPT_COUNT] ? number[OPT_COUNT] : UINT64_MAX,
    };
}

static bool find_daemons(struct bench *bench, struct scratch_daemons *set)
{
    struct cli *cli = bench->cli;
    if (cli->args.text[OPT_SOCKET]) {
        bench->socket_paths[NEAR] = cli->args.text[OPT_SOCKET];
        bench->socket_paths[FAR] = has_two_ends(bench) ? cli->args.text[OPT_PEER_SOCKET] : NULL;
        return true;
    }
    set->count = has_two_ends(bench) && !cli->args.text[OPT_TO] ? 2 : 1;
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

static bool prepare(struct bench *bench)
{
    struct cli *cli = bench->cli;
    const char *const *paths = bench->socket_paths;
    isokex *near = cli_open(cli, paths[NEAR]);
    if (!learn_peer_name(bench) || !operation_prepare(bench, near) ||
        (cli->args.text[OPT_TO] && !far_host_connect(bench, near)) ||
        !cli_await(cli, isokex_status(near))) {
        isokex_close(near);
        return false;
    }
    const struct isokex_daemon *daemon = isokex_result_daemon(cli->call);
    snprintf(bench->backend, sizeof bench->backend, "%s", daemon->backend);
    bench->workers = daemon->workers;
    cpu_meter_open(&bench->meters[NEAR], near, paths[NEAR]);
    if (paths[FAR])
        cpu_meter_open(&bench->meters[FAR], cli_open(cli, paths[FAR]), paths[FAR]);
    /* After the link's handshake the daemons make keys ahead, which is no part of the load. */
    for (size_t side = NEAR; side <= FAR && uses_link(bench); side++)
        cpu_meter_await_rest(&bench->meters[side]);
    /* Each client pair takes four descriptors. */
    descriptors_raise_limit();
    return true;
}

static bool sweep_load(struct bench *bench, struct bench_sweep *sweep, struct bench_load load)
{
    const char *plot_path = bench->cli->args.text[OPT_PLOT];
    bench_step_up(bench, sweep, load);
    int error = plot_path ? plot_save(plot_path, bench, sweep) : 0;
    bool ok = results_report_sweep(bench, sweep);
    /* The figures are out already, so this is no second JSON object. */
    if (error)
        notice("cannot write %s: %s", plot_path, strerror(error));
    return ok && !error;
}

static bool measure(struct bench *bench)
{
    const struct arguments *args = &bench->cli->args;
    struct bench_load load = load_asked(args);
    struct bench_sweep *sweep = calloc(1, sizeof *sweep);
    bool ok;
    if (!sweep)
        return fail(bench->cli, "out of memory");
    if ((args->text[OPT_SWEEP] || args->rate_is_percent) &&
        !bench_find_capacity(bench, &sweep->flat_out, load)) {
        notice("the test ended while it measured the capacity");
        ok = results_report_run(bench, &sweep->flat_out);
    } else if (args->text[OPT_SWEEP]) {
        ok = sweep_load(bench, sweep, load);
    } else {
        if (args->rate_is_percent)
            load = bench_share_of_capacity(bench, load, load.rate);
        bench_measure(bench, sweep->steps, load);
        ok = results_report_run(bench, sweep->steps);
    }
    free(sweep);
    return ok;
}

bool run_bench(struct cli *cli)
{
    struct scratch_daemons set = {0};
    struct bench *bench = calloc(1, sizeof *bench);
    if (!bench)
        return fail(cli, "out of memory");
    plan(bench, cli);
    bool ok =
        check_far_options(bench) && check_options(bench) && check_output_options(cli) &&
        (cli->args.text[OPT_SERVE] ? bench_serve(cli)
                                   : find_daemons(bench, &set) && prepare(bench) && measure(bench));
    far_host_disconnect(bench);
    bench_disconnect(bench);
    cpu_meter_close(&bench->meters[NEAR]);
    cpu_meter_close(&bench->meters[FAR]);
    scratch_daemons_stop(&set);
    isokex_free(bench->key_pair);
    isokex_free(bench->encapsulation);
    free(bench);
    return ok;
}
