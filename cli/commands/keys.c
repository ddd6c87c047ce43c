/* The commands that give keys: initiate, respond, nike, new and get; and release and ping. */
#include <inttypes.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/key_report.h"
#include "cli/io/key_ids.h"
#include "cli/io/report.h"
#include "cli/io/tcp.h"

static bool is_stdio(const char *address)
{
    return strcmp(address, "-") == 0;
}

static bool check_transport(struct cli *cli, const char *address)
{
    const char *out = cli->args.text[OPT_OUT];
    if (is_stdio(address))
        cli->stream = stderr;
    if (cli->args.number[OPT_FLOW] == ISOKEX_FLOW_NIKE)
        return fail_usage(cli, "nike has no messages to carry: run `isokex nike PEER`");
    if (!is_stdio(address))
        return check_address(cli, address);
    if (!out || is_stdio(out))
        return fail_usage(cli, "stdout carries the handshake, so the key needs --out FILE");
    return true;
}

/* Waits for the call, saves its key and reports it. */
static bool await_key(struct cli *cli, isokex_call *call)
{
    return cli_await(cli, call) && deliver_key(cli);
}

bool run_initiate(struct cli *cli)
{
    const char *peer = cli->args.operands[0], *address = cli->args.operands[1];
    int fd = -1;
    /* `respond` accepts only one connection, so connect only once the first message is ready. */
    if (!check_transport(cli, address) ||
        !cli_await(cli, isokex_initiate(cli->client, peer, &cli->options)) ||
        (!is_stdio(address) && !tcp_connect(cli, &fd, address)))
        return false;
    isokex_relay(cli->call, fd < 0 ? STDIN_FILENO : fd, fd < 0 ? STDOUT_FILENO : fd);
    if (fd >= 0)
        close(fd);
    return await_key(cli, cli->call);
}

static bool accept_one(struct cli *cli, int *fd, const char *address)
{
    int listener;
    if (!tcp_listen(cli, &listener, address))
        return false;
    tcp_announce(listener);
    bool ok = tcp_accept(cli, fd, listener);
    close(listener);
    return ok;
}

/* Finds a mistake at this end before waiting for a peer, by answering an empty message. The daemon
 * checks the peer's name, the options and the policy first. So if it refuses the message itself,
 * they have passed. */
static bool check_terms(struct cli *cli, const char *from, const struct isokex_options *options)
{
    isokex_call *call = isokex_respond(cli->client, from, NULL, 0, options);
    return cli_try(cli, call) == ISOKEX_HANDSHAKE_FAILED || cli_await(cli, call);
}

bool run_respond(struct cli *cli)
{
    const char *address = cli->args.operands[0], *from = cli->args.text[OPT_FROM];
    int fd = -1;
    if (!check_transport(cli, address))
        return false;
    if (from && cli->options.flow == ISOKEX_FLOW_OPTLS)
        return fail_usage(cli, "--from cannot work with optls, whose initiator is anonymous");
    if (!check_terms(cli, from, &cli->options) ||
        (!is_stdio(address) && !accept_one(cli, &fd, address)))
        return false;
    isokex_call *call = isokex_handshake(cli->client, ISOKEX_RESPONDER, fd < 0 ? STDIN_FILENO : fd,
                                         fd < 0 ? STDOUT_FILENO : fd, from, &cli->options);
    if (fd >= 0)
        close(fd);
    return await_key(cli, call);
}

bool run_nike(struct cli *cli)
{
    if (cli->options.flow != ISOKEX_FLOW_DEFAULT && cli->options.flow != ISOKEX_FLOW_NIKE)
        return fail_usage(cli, "nike is a flow of its own, so it cannot run %s",
                          cli->args.text[OPT_FLOW]);
    cli->options.flow = ISOKEX_FLOW_DEFAULT;
    return await_key(cli, isokex_nike(cli->client, cli->args.operands[0], &cli->options));
}

/* Checked before any key is made. */
static bool check_batch_format(struct cli *cli)
{
    return cli->args.number[OPT_FORMAT] != FORMAT_RAW ||
           fail_usage(cli, "a batch has a line for each key, so choose --format hex or base64");
}

bool run_new(struct cli *cli)
{
    const char *peer = cli->args.operands[0];
    uint64_t count = cli->args.number[OPT_COUNT];
    if (!count)
        return await_key(cli, isokex_key_new(cli->client, peer, &cli->options));
    if (count > ISOKEX_MAX_BATCH)
        return fail_usage(cli, "a batch has at most %d keys, not %" PRIu64 "; ask several times",
                          ISOKEX_MAX_BATCH, count);
    if (count > 1 && cli->args.text[OPT_FRESH])
        return fail_usage(cli, "--fresh runs a handshake for each key, so ask for one at a time");
    return check_batch_format(cli) &&
           cli_await(cli, isokex_keys_new(cli->client, peer, (size_t)count, &cli->options)) &&
           report_batch(cli, cli->call);
}

bool run_get(struct cli *cli)
{
    struct key_ids list;
    if (!key_ids_read(cli, &list) || (list.is_batch && !check_batch_format(cli)))
        return false;
    isokex_call *call =
        list.is_batch ? isokex_keys_get(cli->client, list.ids, list.count, &cli->options)
                      : isokex_key_get(cli->client, list.bytes[0], KEY_ID_BYTES, &cli->options);
    if (!cli_await(cli, call))
        return false;
    bool ok = list.is_batch ? report_batch(cli, call) : deliver_key(cli);
    if (!ok && cli->args.text[OPT_ONCE])
        notice("--once has already erased this host's copy, so ask the peer to start again");
    return ok;
}

bool run_release(struct cli *cli)
{
    struct key_ids list;
    if (!key_ids_read(cli, &list))
        return false;
    isokex_call *call =
        list.is_batch ? isokex_keys_release(cli->client, list.ids, list.count, &cli->options)
                      : isokex_key_release(cli->client, list.bytes[0], KEY_ID_BYTES, &cli->options);
    if (!cli_await(cli, call))
        return false;
    bool as_list = list.is_batch && cli->json;
    report_open(cli, NULL);
    if (as_list)
        report_open_list(cli, "released");
    for (size_t i = 0; i < list.count; i++)
        report_bytes(cli, as_list ? NULL : "released", list.ids[i]);
    if (as_list)
        report_close_list(cli);
    report_close(cli);
    return true;
}

bool run_ping(struct cli *cli)
{
    static const char *const stages[] = {"", "dns", "connect", "handshake", "policy"};
    char *peer = cli->args.operands[0];
    if (!cli_await(cli, isokex_ping(cli->client, peer, &cli->options)))
        return false;
    const struct isokex_diagnosis *diagnosis = isokex_result_diagnosis(cli->call);
    bool ok = diagnosis->failed == ISOKEX_STAGE_NONE;
    const char *stage =
        (size_t)diagnosis->failed <= ISOKEX_STAGE_POLICY ? stages[diagnosis->failed] : "unknown";
    if (!ok)
        notice("the %s step failed for %s: %s", stage, peer, diagnosis->detail);
    if (!ok && !cli->json)
        return false;
    report_open(cli, NULL);
    report_text(cli, "peer", peer);
    report_bool(cli, "ok", ok);
    report_text(cli, "failed", stage);
    report_text(cli, "detail", diagnosis->detail);
    report_text(cli, "address", diagnosis->address);
    if (ok)
        report_real(cli, "round_trip_ms", (double)diagnosis->round_trip_us / 1000);
    report_close(cli);
    return ok;
}
