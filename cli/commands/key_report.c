#include "cli/commands/key_report.h"

#include "cli/io/blob.h"
#include "cli/io/report.h"
#include "cli/io/write_file.h"

static const char *standing_name(enum isokex_standing standing)
{
    static const char *const names[] = {"unknown", "broken", "classical", "disputed",
                                        "post-quantum"};
    return names[(size_t)standing < sizeof names / sizeof *names ? standing : 0];
}

void report_key_properties(struct cli *cli, const struct isokex_key *key)
{
    report_text(cli, "suite", key->suite);
    if (key->flow != ISOKEX_FLOW_DEFAULT)
        report_text(cli, "flow", option_word(OPT_FLOW, key->flow));
    report_text(cli, "proven", key->mutual ? "both" : "responder");
    report_bool(cli, "forward_secrecy", key->forward_secrecy);
    report_text(cli, "secrecy", standing_name(key->secrecy));
    report_text(cli, "authentication", key->peer[0] ? standing_name(key->authentication) : "none");
    if (cli->json || key->insecure)
        report_bool(cli, "insecure", key->insecure);
    if (key->expires_in_ms)
        report_count(cli, "expires_in_ms", key->expires_in_ms);
}

bool save_secret(struct cli *cli, struct isokex_bytes secret)
{
    const char *path = cli->args.text[OPT_OUT];
    return !path || save_file(cli, path, secret, (enum key_format)cli->args.number[OPT_FORMAT]);
}

void report_secret(struct cli *cli, const char *name, struct isokex_bytes secret)
{
    if (cli->stream != stdout || (cli->args.text[OPT_OUT] && !cli->json))
        return;
    struct blob text;
    if (cli->json || cli->args.number[OPT_FORMAT] != FORMAT_BASE64) {
        report_bytes(cli, name, secret);
    } else if (blob_encode(&text, secret, FORMAT_BASE64)) {
        printf("%-*s ", LABEL_WIDTH, name);
        fwrite(text.bytes, 1, text.size, stdout);
        blob_free(&text);
    }
}
