/* The commands about this host: id, identity, status, health and metrics. */
#include "cli/io/report.h"
#include "common/escape.h"

static void report_identity_fields(struct cli *cli, const struct isokex_identity *identity)
{
    report_text(cli, "name", identity->name);
    report_text(cli, "suite", identity->suite);
    report_bytes(cli, "fingerprint", identity->fingerprint);
    report_text(cli, "sign", identity->sign);
    report_text(cli, "key_space", identity->key_space);
    report_bool(cli, "insecure", identity->insecure);
    report_bool(cli, "pending", identity->pending);
}

/* For a person the card stands alone, so that it can be piped into `peer add -`. */
static int await_card(struct cli *cli, isokex_call *call)
{
    int status = cli_await(cli, call);
    if (status != EXIT_DONE)
        return status;
    const struct isokex_identity *identity = isokex_result_identity(call, 0);
    warn_if_insecure(cli, identity->insecure, identity->suite);
    if (cli->json) {
        report_open(cli, NULL);
        report_text(cli, "card", identity->card);
        report_identity_fields(cli, identity);
        report_close(cli);
    } else {
        escape_print(stdout, identity->card, 0);
        putchar('\n');
    }
    return EXIT_DONE;
}

static void report_identities(struct cli *cli, const char *label)
{
    const struct isokex_identity *identity;
    report_open_list(cli, "identities");
    for (size_t i = 0; (identity = isokex_result_identity(cli->call, i)); i++) {
        if (cli->json) {
            report_open(cli, NULL);
            report_identity_fields(cli, identity);
            report_close(cli);
            continue;
        }
        escape_print(stdout, label ? label : identity->name, LABEL_WIDTH);
        putchar(' ');
        escape_print(stdout, identity->suite, 24);
        putchar(' ');
        print_hex(stdout, identity->fingerprint);
        printf("%s%s\n", identity->pending ? " (pending)" : "",
               identity->insecure ? " (insecure)" : "");
    }
    report_close_list(cli);
}

int run_id(struct cli *cli)
{
    const char *const *text = cli->args.text;
    return await_card(cli, isokex_card(cli->client, text[OPT_SUITE], text[OPT_ADDRESS]));
}

/* The identity commands take the suite either way. */
static int merge_suite(struct cli *cli)
{
    if (cli->args.operand_count == 0)
        return EXIT_DONE;
    if (cli->args.text[OPT_SUITE])
        return fail_usage(cli, "give the suite once");
    cli->args.text[OPT_SUITE] = cli->args.operands[0];
    return EXIT_DONE;
}

int run_identity_create(struct cli *cli)
{
    const char *const *text = cli->args.text;
    if (merge_suite(cli) != EXIT_DONE)
        return EXIT_USAGE;
    return await_card(cli, isokex_identity_create(cli->client, text[OPT_SUITE], text[OPT_SIGN],
                                                  text[OPT_KEY_SPACE]));
}

int run_identity_list(struct cli *cli)
{
    int status = cli_await(cli, isokex_identity_list(cli->client));
    if (status != EXIT_DONE)
        return status;
    report_open(cli, NULL);
    report_identities(cli, NULL);
    report_close(cli);
    return EXIT_DONE;
}

static int change_identity(struct cli *cli,
                           isokex_call *(*change)(isokex *, const char *, const char *),
                           const char *next_step)
{
    const char *const *text = cli->args.text;
    int status = merge_suite(cli);
    if (status == EXIT_DONE)
        status = await_card(cli, change(cli->client, text[OPT_SUITE], text[OPT_ADDRESS]));
    if (status == EXIT_DONE && !cli->json)
        notice("%s", next_step);
    return status;
}

int run_identity_rotate(struct cli *cli)
{
    return change_identity(
        cli, isokex_identity_rotate_at,
        "give this card to every peer (isokex peer add --second-card), then run: "
        "isokex identity retire");
}

int run_identity_retire(struct cli *cli)
{
    return change_identity(cli, isokex_identity_retire_at,
                           "only this card is left; peers can now drop the old one "
                           "(isokex peer remove NAME --fingerprint HEX)");
}

int run_status(struct cli *cli)
{
    int status = cli_await(cli, isokex_status(cli->client));
    if (status != EXIT_DONE)
        return status;
    const struct isokex_daemon *daemon = isokex_result_daemon(cli->call);
    const struct isokex_counter *counter;
    report_open(cli, NULL);
    report_text(cli, "name", daemon->name);
    report_text(cli, "version", daemon->version);
    report_identities(cli, "identity");
    report_text(cli, "listen", daemon->listen);
    report_text(cli, "backend", daemon->backend);
    report_count(cli, "workers", daemon->workers);
    report_count(cli, "uptime_ms", daemon->uptime_ms);
    report_count(cli, "csidh_actions", daemon->csidh_actions);
    for (size_t i = 0; (counter = isokex_result_counter(cli->call, i)); i++)
        report_count(cli, counter->name, counter->value);
    report_close(cli);
    return EXIT_DONE;
}

int run_health(struct cli *cli)
{
    int status = cli_await(cli, isokex_health(cli->client));
    if (status != EXIT_DONE)
        return status;
    bool healthy = !isokex_result_text(cli->call, 0);
    const char *text;
    report_open(cli, NULL);
    if (cli->json)
        report_bool(cli, "healthy", healthy);
    else
        puts(healthy ? "healthy" : "unhealthy");
    report_open_list(cli, "problems");
    for (size_t i = 0; (text = isokex_result_text(cli->call, i)); i++)
        report_text(cli, cli->json ? NULL : "problem", text);
    report_close_list(cli);
    report_open_list(cli, "warnings");
    for (size_t i = 0; (text = isokex_result_warning(cli->call, i)); i++)
        report_text(cli, cli->json ? NULL : "warning", text);
    report_close_list(cli);
    report_close(cli);
    return healthy ? EXIT_DONE : EXIT_FAILED;
}

int run_metrics(struct cli *cli)
{
    if (cli->args.text[OPT_LISTEN])
        return serve_metrics(cli);
    int status = cli_await(cli, isokex_metrics(cli->client));
    if (status != EXIT_DONE)
        return status;
    report_open(cli, NULL);
    if (cli->json)
        report_text(cli, "metrics", isokex_result_text(cli->call, 0));
    else
        fputs(isokex_result_text(cli->call, 0), stdout);
    report_close(cli);
    return EXIT_DONE;
}
