/* id, and identity create, list, rotate, retire, default and remove. */
#include "cli/commands/identities.h"

#include <sodium.h>

#include "cli/commands/commands.h"
#include "cli/io/key_file.h"
#include "cli/io/report.h"
#include "common/escape.h"

#define SUITE_NAME_SIZE 128
#define PEM_LINE_BYTES 48

static void report_identity_fields(struct cli *cli, const struct isokex_identity *identity)
{
    report_text(cli, "name", identity->name);
    report_text(cli, "suite", identity->suite);
    report_bytes(cli, "fingerprint", identity->fingerprint);
    report_text(cli, "sign", identity->sign);
    report_text(cli, "key_space", identity->key_space);
    report_bool(cli, "insecure", identity->insecure);
    report_bool(cli, "pending", identity->pending);
    report_time(cli, "endorsed_until", identity->endorsed_until);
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

void report_identities(struct cli *cli, const char *label, const char *default_suite)
{
    const struct isokex_identity *identity;
    report_open_list(cli, "identities");
    for (size_t i = 0; (identity = isokex_result_identity(cli->call, i)); i++) {
        bool is_default = default_suite && strcmp(identity->suite, default_suite) == 0;
        if (cli->json) {
            report_open(cli, NULL);
            report_identity_fields(cli, identity);
            if (default_suite)
                report_bool(cli, "default", is_default);
            report_close(cli);
            continue;
        }
        print_card_row(label ? label : identity->name, identity->suite, identity->fingerprint);
        printf("%s%s%s", identity->pending ? " (pending)" : "",
               identity->insecure ? " (insecure)" : "", is_default ? " (default)" : "");
        print_endorsed_until(identity->endorsed_until);
        putchar('\n');
    }
    report_close_list(cli);
}

/* PEM, since a terminal drops what is pasted beyond 4,095 characters of a line. */
static void print_endorsement(struct isokex_bytes data)
{
    char line[sodium_base64_ENCODED_LEN(PEM_LINE_BYTES, sodium_base64_VARIANT_ORIGINAL)];
    puts("-----BEGIN " ENDORSEMENT_PEM_LABEL "-----");
    for (size_t at = 0; at < data.size; at += PEM_LINE_BYTES) {
        size_t size = data.size - at < PEM_LINE_BYTES ? data.size - at : PEM_LINE_BYTES;
        puts(sodium_bin2base64(line, sizeof line, data.data + at, size,
                               sodium_base64_VARIANT_ORIGINAL));
    }
    puts("-----END " ENDORSEMENT_PEM_LABEL "-----");
}

static bool show_endorsement(struct cli *cli)
{
    const char *suite = cli->args.text[OPT_SUITE];
    if (cli->args.text[OPT_ADDRESS])
        return fail_usage(cli, "an endorsement holds no address; [authority] gives peers one");
    /* The request for an endorsement would skip a misspelt suite without a word. */
    if ((suite && !cli_await(cli, isokex_card(cli->client, suite, NULL))) ||
        !cli_await(cli, isokex_own_endorsement(cli->client, &suite, suite ? 1 : 0)))
        return false;
    const struct isokex_endorsement *endorsement = isokex_result_endorsement(cli->call);
    if (!cli->json) {
        print_endorsement(endorsement->data);
        return true;
    }
    report_open(cli, NULL);
    report_bytes(cli, "endorsement", endorsement->data);
    report_text(cli, "name", endorsement->name);
    report_text(cli, "suite", endorsement->suite);
    report_bytes(cli, "fingerprint", endorsement->fingerprint);
    report_time(cli, "endorsed_until", endorsement->expires);
    report_close(cli);
    return true;
}

bool run_id(struct cli *cli)
{
    const char *const *text = cli->args.text;
    if (text[OPT_ENDORSED])
        return show_endorsement(cli);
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
    char default_suite[SUITE_NAME_SIZE] = "";
    enum isokex_code code = cli_try(cli, isokex_card(cli->client, NULL, NULL));
    if (code == ISOKEX_OK)
        snprintf(default_suite, sizeof default_suite, "%s",
                 isokex_result_identity(cli->call, 0)->suite);
    else if (code != ISOKEX_NOT_FOUND)
        return fail_call(cli, cli->call);
    if (!cli_await(cli, isokex_identity_list(cli->client)))
        return false;
    report_open(cli, NULL);
    report_identities(cli, NULL, default_suite);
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
    return await_card(cli, isokex_identity_default(cli->client, cli->args.operands[0]));
}

bool run_identity_remove(struct cli *cli)
{
    const char *suite = cli->args.operands[0];
    return cli_await(cli, isokex_identity_remove(cli->client, suite)) &&
           report_done(cli, "removed", suite);
}
