/* id, and identity create, list, rotate and retire. */
#include "cli/commands/identities.h"

#include "cli/commands/commands.h"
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

/* Without --json only the card is printed, so that it can be piped into `peer add -`. */
static bool await_card(struct cli *cli, isokex_call *call)
{
    if (!cli_await(cli, call))
        return false;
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
    return true;
}

void report_identities(struct cli *cli, const char *label)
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
        print_card_row(label ? label : identity->name, identity->suite, identity->fingerprint);
        printf("%s%s\n", identity->pending ? " (pending)" : "",
               identity->insecure ? " (insecure)" : "");
    }
    report_close_list(cli);
}

bool run_id(struct cli *cli)
{
    const char *const *text = cli->args.text;
    return await_card(cli, isokex_card(cli->client, text[OPT_SUITE], text[OPT_ADDRESS]));
}

/* The identity commands take the suite as an operand or as --suite. */
static bool merge_suite(struct cli *cli)
{
    if (cli->args.operand_count == 0)
        return true;
    if (cli->args.text[OPT_SUITE])
        return fail_usage(cli, "give the suite as an operand or as --suite, not both");
    cli->args.text[OPT_SUITE] = cli->args.operands[0];
    return true;
}

bool run_identity_create(struct cli *cli)
{
    const char *const *text = cli->args.text;
    return merge_suite(cli) &&
           await_card(cli, isokex_identity_create(cli->client, text[OPT_SUITE], text[OPT_SIGN],
                                                  text[OPT_KEY_SPACE]));
}

bool run_identity_list(struct cli *cli)
{
    if (!cli_await(cli, isokex_identity_list(cli->client)))
        return false;
    report_open(cli, NULL);
    report_identities(cli, NULL);
    report_close(cli);
    return true;
}

static bool change_identity(struct cli *cli,
                            isokex_call *(*change)(isokex *, const char *, const char *),
                            const char *next_step)
{
    const char *const *text = cli->args.text;
    bool ok = merge_suite(cli) &&
              await_card(cli, change(cli->client, text[OPT_SUITE], text[OPT_ADDRESS]));
    if (ok && !cli->json)
        notice("%s", next_step);
    return ok;
}

bool run_identity_rotate(struct cli *cli)
{
    return change_identity(
        cli, isokex_identity_rotate_at,
        "give this card to every peer (isokex peer add --second-card), then run: "
        "isokex identity retire");
}

bool run_identity_retire(struct cli *cli)
{
    return change_identity(cli, isokex_identity_retire_at,
                           "only this card is left; peers can now drop the old one "
                           "(isokex peer remove NAME --fingerprint HEX)");
}

bool run_identity_default(struct cli *cli)
{
    return fail(cli, "not built yet");
}

bool run_identity_remove(struct cli *cli)
{
    return fail(cli, "not built yet");
}
