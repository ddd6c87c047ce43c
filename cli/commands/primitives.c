/* kem and csidh: the daemon computes, and the keys stay in the caller's files. */
#include <sys/stat.h>

#include "cli/commands/commands.h"
#include "cli/commands/key_report.h"
#include "cli/io/key_file.h"
#include "cli/io/report.h"
#include "cli/io/write_file.h"

/* Prepares --key for writing. An existing key is replaced only with --force. */
static bool prepare_new_key(struct cli *cli)
{
    struct stat info;
    if (!prepare_output(cli, OPT_KEY))
        return false;
    const char *path = cli->args.text[OPT_KEY];
    if (strcmp(path, "-") != 0 && !cli->args.text[OPT_FORCE] && stat(path, &info) == 0 &&
        S_ISREG(info.st_mode) && info.st_size > 0)
        return fail(cli, "%s exists, and may be the only copy of a key; --force replaces it", path);
    return true;
}

/* Key and ciphertext files are raw by default. In the commands that also give a secret or a curve,
 * --format base64 applies only to that, because scripts rely on the files staying raw. */
static enum key_format key_file_format(const struct cli *cli)
{
    bool has_out = strcmp(cli->command, "kem keygen") != 0;
    enum key_format format = (enum key_format)cli->args.number[OPT_FORMAT];
    return !cli->args.text[OPT_FORMAT] || (has_out && format == FORMAT_BASE64) ? FORMAT_RAW
                                                                               : format;
}

static bool load_input(struct cli *cli, struct key_file *file, enum option option)
{
    file->path = cli->args.text[option];
    file->scheme = cli->args.operands[0];
    file->role = option == OPT_KEY      ? ROLE_SECRET_KEY
                 : option == OPT_PUBLIC ? ROLE_PUBLIC_KEY
                                        : ROLE_CIPHERTEXT;
    return key_file_load(cli, file);
}

static bool save_output(struct cli *cli, enum option option, struct isokex_bytes bytes)
{
    const char *path = cli->args.text[option];
    /* Check again: that two paths name one file can be seen only once it exists. */
    return !path ||
           (check_distinct_files(cli) && save_file(cli, path, bytes, key_file_format(cli)));
}

static bool report_kem(struct cli *cli)
{
    const struct isokex_primitive *result = isokex_result_primitive(cli->call);
    warn_if_insecure(cli, result->insecure, result->suite);
    if (result->secret.size > 0 && !save_secret(cli, result->secret))
        return false;
    report_open(cli, NULL);
    if (cli->json || !cli->args.text[OPT_PUBLIC])
        report_bytes(cli, "public", result->public_key);
    if (cli->json || !cli->args.text[OPT_CIPHERTEXT])
        report_bytes(cli, "ciphertext", result->ciphertext);
    if (result->secret.size > 0)
        report_secret(cli, "secret", result->secret);
    report_text(cli, "suite", result->suite);
    if (cli->json || result->insecure)
        report_bool(cli, "insecure", result->insecure);
    report_close(cli);
    return true;
}

bool run_kem_keygen(struct cli *cli)
{
    const struct arguments *args = &cli->args;
    return check_distinct_files(cli) && prepare_new_key(cli) && prepare_output(cli, OPT_PUBLIC) &&
           cli_await(cli, isokex_kem_keygen(cli->client, args->operands[0],
                                            args->text[OPT_KEY_SPACE], cli->options.flags)) &&
           save_output(cli, OPT_KEY, isokex_result_primitive(cli->call)->secret_key) &&
           save_output(cli, OPT_PUBLIC, isokex_result_primitive(cli->call)->public_key) &&
           report_kem(cli);
}

bool run_kem_encaps(struct cli *cli)
{
    struct key_file public_key = {0};
    bool ok = check_distinct_files(cli) && prepare_output(cli, OPT_CIPHERTEXT) &&
              load_input(cli, &public_key, OPT_PUBLIC) &&
              cli_await(cli, isokex_kem_encaps(cli->client, cli->args.operands[0],
                                               blob_view(&public_key.bytes), cli->options.flags));
    blob_free(&public_key.bytes);
    return ok && save_output(cli, OPT_CIPHERTEXT, isokex_result_primitive(cli->call)->ciphertext) &&
           report_kem(cli);
}

bool run_kem_decaps(struct cli *cli)
{
    struct key_file key = {0}, ciphertext = {0};
    bool ok =
        check_distinct_files(cli) && load_input(cli, &key, OPT_KEY) &&
        load_input(cli, &ciphertext, OPT_CIPHERTEXT) &&
        cli_await(cli, isokex_kem_decaps(cli->client, cli->args.operands[0], blob_view(&key.bytes),
                                         blob_view(&ciphertext.bytes), cli->options.flags));
    blob_free(&key.bytes);
    blob_free(&ciphertext.bytes);
    return ok && report_kem(cli);
}

static bool act(struct cli *cli)
{
    const struct arguments *args = &cli->args;
    bool generate = args->text[OPT_GENERATE];
    struct key_file key = {0}, curve = {0};
    bool ok = (generate ? prepare_new_key(cli) : load_input(cli, &key, OPT_KEY)) &&
              (!args->text[OPT_PUBLIC] || load_input(cli, &curve, OPT_PUBLIC));
    const char *key_space = args->text[OPT_KEY_SPACE] ? args->text[OPT_KEY_SPACE] : key.key_space;
    struct isokex_bytes key_bytes = blob_view(&key.bytes), curve_bytes = blob_view(&curve.bytes);
    ok = ok && cli_await(cli, isokex_csidh(cli->client, args->operands[0], key_space,
                                           generate ? NULL : &key_bytes,
                                           args->text[OPT_PUBLIC] ? &curve_bytes : NULL));
    blob_free(&key.bytes);
    blob_free(&curve.bytes);
    return ok &&
           (!generate || save_output(cli, OPT_KEY, isokex_result_primitive(cli->call)->secret_key));
}

bool run_csidh(struct cli *cli)
{
    /* The second check sees the key file that --generate has made meanwhile. */
    if (!check_distinct_files(cli) || !act(cli) || !check_distinct_files(cli))
        return false;
    const struct isokex_primitive *result = isokex_result_primitive(cli->call);
    if (!save_secret(cli, result->public_key))
        return false;
    report_open(cli, NULL);
    report_secret(cli, "curve", result->public_key);
    report_text(cli, "suite", result->suite);
    report_text(cli, "key_space", result->key_space);
    if (cli->json)
        report_bool(cli, "insecure", result->insecure);
    report_close(cli);
    return true;
}
