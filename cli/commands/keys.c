/* The commands that give one key: initiate, respond, nike, new and get; and release and ping. */
#include <unistd.h>

#include "cli/io/files.h"
#include "cli/io/report.h"
#include "cli/io/tcp.h"

static bool is_stdio(const char *address)
{
    return strcmp(address, "-") == 0;
}

static int check_transport(struct cli *cli, const char *address)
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
    return EXIT_DONE;
}

static int await_key(struct cli *cli, isokex_call *call)
{
    int status = cli_await(cli, call);
    return status == EXIT_DONE ? report_key(cli) : status;
}

int run_initiate(struct cli *cli)
{
    const char *peer = cli->args.operands[0], *address = cli->args.operands[1];
    struct isokex_options options = cli_options(cli);
    int status = check_transport(cli, address), fd = -1;
    /* The responder answers once, so do not connect before the first message is in hand. */
    if (status == EXIT_DONE)
        status = cli_await(cli, isokex_initiate(cli->client, peer, &options));
    if (status == EXIT_DONE && !is_stdio(address))
        status = tcp_connect(cli, &fd, address);
    if (status != EXIT_DONE)
        return status;
    isokex_relay(cli->call, fd < 0 ? STDIN_FILENO : fd, fd < 0 ? STDOUT_FILENO : fd);
    if (fd >= 0)
        close(fd);
    return await_key(cli, cli->call);
}

static int accept_one(struct cli *cli, int *fd, const char *address)
{
    int listener, status = tcp_listen(cli, &listener, address);
    if (status != EXIT_DONE)
        return status;
    status = tcp_accept(cli, fd, listener);
    close(listener);
    return status;
}

/* A fault of ours should not wait for a peer to show it. An empty message fails only after the
 * peer, the terms and the policy have passed. */
static int check_terms(struct cli *cli, const char *from, const struct isokex_options *options)
{
    cli->call = isokex_respond(cli->client, from, NULL, 0, options);
    return isokex_wait(cli->call) == ISOKEX_HANDSHAKE_FAILED ? EXIT_DONE
                                                             : cli_await(cli, cli->call);
}

int run_respond(struct cli *cli)
{
    const char *address = cli->args.operands[0], *from = cli->args.text[OPT_FROM];
    struct isokex_options options = cli_options(cli);
    int status = check_transport(cli, address), fd = -1;
    if (status == EXIT_DONE && from && options.flow == ISOKEX_FLOW_OPTLS)
        return fail_usage(cli, "--from cannot work with optls, whose initiator is anonymous");
    if (status == EXIT_DONE)
        status = check_terms(cli, from, &options);
    if (status == EXIT_DONE && !is_stdio(address))
        status = accept_one(cli, &fd, address);
    if (status != EXIT_DONE)
        return status;
    isokex_call *call = isokex_handshake(cli->client, ISOKEX_RESPONDER, fd < 0 ? STDIN_FILENO : fd,
                                         fd < 0 ? STDOUT_FILENO : fd, from, &options);
    if (fd >= 0)
        close(fd);
    return await_key(cli, call);
}

int run_nike(struct cli *cli)
{
    struct isokex_options options = cli_options(cli);
    if (options.flow != ISOKEX_FLOW_DEFAULT && options.flow != ISOKEX_FLOW_NIKE)
        return fail_usage(cli, "nike is a flow of its own, so it cannot run %s",
                          cli->args.text[OPT_FLOW]);
    options.flow = ISOKEX_FLOW_DEFAULT;
    return await_key(cli, isokex_nike(cli->client, cli->args.operands[0], &options));
}

int run_new(struct cli *cli)
{
    struct isokex_options options = cli_options(cli);
    return await_key(cli, isokex_key_new(cli->client, cli->args.operands[0], &options));
}

/* Decodes the operand in place. */
static int parse_id(struct cli *cli, struct isokex_bytes *id)
{
    char *text = cli->args.operands[0];
    const char *cause;
    *id = (struct isokex_bytes){(uint8_t *)text, strlen(text)};
    if (decode_hex((uint8_t *)text, &id->size, &cause))
        return fail_usage(cli, "an id is 32 hex digits, but %s", cause);
    if (id->size != 16)
        return fail_usage(cli, "an id is 32 hex digits, not %zu", 2 * id->size);
    return EXIT_DONE;
}

int run_get(struct cli *cli)
{
    struct isokex_options options = cli_options(cli);
    struct isokex_bytes id;
    int status = parse_id(cli, &id);
    if (status != EXIT_DONE)
        return status;
    return await_key(cli, isokex_key_get(cli->client, id.data, id.size, &options));
}

int run_release(struct cli *cli)
{
    struct isokex_options options = cli_options(cli);
    struct isokex_bytes id;
    int status = parse_id(cli, &id);
    if (status == EXIT_DONE)
        status = cli_await(cli, isokex_key_release(cli->client, id.data, id.size, &options));
    if (status != EXIT_DONE)
        return status;
    report_open(cli, NULL);
    report_bytes(cli, "released", id);
    report_close(cli);
    return EXIT_DONE;
}

int run_ping(struct cli *cli)
{
    static const char *const stages[] = {"", "dns", "connect", "handshake", "policy"};
    char *peer = cli->args.operands[0];
    struct isokex_options options = cli_options(cli);
    int status = cli_await(cli, isokex_ping(cli->client, peer, &options));
    if (status != EXIT_DONE)
        return status;
    const struct isokex_diagnosis *diagnosis = isokex_result_diagnosis(cli->call);
    bool ok = diagnosis->failed == ISOKEX_STAGE_NONE;
    const char *stage =
        (size_t)diagnosis->failed <= ISOKEX_STAGE_POLICY ? stages[diagnosis->failed] : "unknown";
    if (!ok)
        notice("the %s step failed for %s: %s", stage, peer, diagnosis->detail);
    if (!ok && !cli->json)
        return EXIT_FAILED;
    report_open(cli, NULL);
    report_text(cli, "peer", peer);
    report_bool(cli, "ok", ok);
    report_text(cli, "failed", stage);
    report_text(cli, "detail", diagnosis->detail);
    report_text(cli, "address", diagnosis->address);
    if (ok)
        report_real(cli, "round_trip_ms", (double)diagnosis->round_trip_us / 1000);
    report_close(cli);
    return ok ? EXIT_DONE : EXIT_FAILED;
}
