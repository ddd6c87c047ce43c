#include "cli/commands/key_report.h"

#include "cli/io/blob.h"
#include "cli/io/report.h"
#include "cli/io/write_file.h"
#include "common/escape.h"

/* Each of the 256 bytes of a label may need an escape of four. */
#define MAX_ROW_SIZE (256 + 4 * 256)

static const char *standing_name(enum isokex_standing standing)
{
    static const char *const names[] = {"unknown", "broken", "classical", "disputed",
                                        "post-quantum"};
    return names[(size_t)standing < sizeof names / sizeof *names ? standing : 0];
}

void report_key_properties(struct cli *cli, const struct isokex_key *key)
{
    report_text(cli, "suite", key->suite);
    bool sealed = key->flow == ISOKEX_FLOW_SEAL;
    if (key->flow != ISOKEX_FLOW_DEFAULT)
        report_text(cli, "flow", sealed ? "seal" : option_word(OPT_FLOW, key->flow));
    report_text(cli, "proven", key->mutual ? "both" : "responder");
    report_bool(cli, "forward_secrecy", key->forward_secrecy);
    if (sealed)
        report_bool(cli, "replayable", true);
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

static bool shows_secrets(const struct cli *cli)
{
    return cli->stream == stdout && (!cli->args.text[OPT_OUT] || cli->json);
}

void report_secret(struct cli *cli, const char *name, struct isokex_bytes secret)
{
    if (!shows_secrets(cli))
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

static void report_key(struct cli *cli, const struct isokex_key *key)
{
    report_open(cli, NULL);
    report_bytes(cli, "id", key->id);
    report_secret(cli, "key", key->secret);
    report_bytes(cli, "session", key->session);
    report_text(cli, "peer", key->peer[0] || cli->json ? key->peer : "(anonymous)");
    if (cli->json)
        report_bool(cli, "anonymous", !key->peer[0]);
    if (cli->json || key->flow == ISOKEX_FLOW_NIKE || key->flow == ISOKEX_FLOW_SEAL) {
        report_bytes(cli, "peer_fingerprint", key->peer_fingerprint);
        report_bytes(cli, "own_fingerprint", key->own_fingerprint);
    }
    report_key_properties(cli, key);
    /* A daemon of version 0.1.0 never sets made_here, but a key from `new` was always made here. */
    if (key->id.size) {
        report_bool(cli, "made_here", key->made_here || strcmp(cli->command, "new") == 0);
        report_text(cli, "label", key->label);
    }
    report_close(cli);
}

bool deliver_key(struct cli *cli)
{
    const struct isokex_key *key = isokex_result_key(cli->call);
    warn_if_insecure(cli, key->insecure, key->suite);
    if (!save_secret(cli, key->secret))
        return false;
    report_key(cli, key);
    return true;
}

/* ---- Batches ---- */

/* Returns false if memory runs out. */
static bool print_rows(FILE *stream, const struct cli *cli, const isokex_call *call,
                       bool with_secrets)
{
    const struct isokex_key *key;
    for (size_t i = 0; (key = isokex_result_key_at(call, i)); i++) {
        struct blob secret;
        if (!blob_encode(&secret, key->secret, (enum key_format)cli->args.number[OPT_FORMAT]))
            return false;
        print_hex(stream, key->id);
        fputc(' ', stream);
        if (with_secrets)
            fwrite(secret.bytes, 1, secret.size - 1, stream); /* Without its newline. */
        else
            fputc('-', stream);
        blob_free(&secret);
        fputc(' ', stream);
        escape_print(stream, key->peer, 0);
        fputs(key->made_here ? " made_here" : " made_by_peer", stream);
        fputs(key->label[0] ? " " : "", stream);
        escape_print(stream, key->label, 0);
        fputc('\n', stream);
    }
    return true;
}

static bool save_rows(struct cli *cli, const isokex_call *call, const char *path)
{
    struct blob rows;
    FILE *stream = blob_allocate(&rows, (size_t)ISOKEX_MAX_BATCH * MAX_ROW_SIZE)
                       ? fmemopen(rows.bytes, rows.size, "w")
                       : NULL;
    /* Nothing would wipe a buffer of the stream's own. */
    bool ok = stream && setvbuf(stream, NULL, _IONBF, 0) == 0 &&
              print_rows(stream, cli, call, true) && !ferror(stream);
    if (ok)
        rows.size = (size_t)ftell(stream);
    if (stream)
        fclose(stream);
    ok = ok ? save_file(cli, path, blob_view(&rows), FORMAT_RAW) : fail(cli, "out of memory");
    blob_free(&rows);
    return ok;
}

bool report_batch(struct cli *cli, const isokex_call *call)
{
    const char *path = cli->args.text[OPT_OUT];
    const struct isokex_key *key;
    for (size_t i = 0; (key = isokex_result_key_at(call, i)); i++)
        warn_if_insecure(cli, key->insecure, key->suite);
    if (path && !save_rows(cli, call, path))
        return false;
    if (!cli->json)
        return print_rows(cli->stream, cli, call, shows_secrets(cli)) || fail(cli, "out of memory");
    report_open(cli, NULL);
    report_open_list(cli, "keys");
    for (size_t i = 0; (key = isokex_result_key_at(call, i)); i++)
        report_key(cli, key);
    report_close_list(cli);
    report_close(cli);
    return true;
}
