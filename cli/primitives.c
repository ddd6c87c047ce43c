/* kem and csidh: the daemon computes, and the keys stay in the caller's files. */
#include <sys/stat.h>

#include "cli/files.h"
#include "cli/report.h"

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b)
        return false;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
               first.st_ino == second.st_ino;
    return strcmp(a, b) == 0 && strcmp(a, "-") != 0;
}

/* An output must not land on a key. */
static int check_distinct(struct cli *cli)
{
    static const enum option files[] = {OPT_KEY, OPT_PUBLIC, OPT_CIPHERTEXT, OPT_OUT};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        for (size_t j = 0; j < i; j++)
            if (same_file(cli->args.text[files[i]], cli->args.text[files[j]]))
                return fail_usage(cli, "--%s and --%s name the same file", option_name(files[j]),
                                  option_name(files[i]));
    return EXIT_DONE;
}

/* For an option that names a file to write, if it was given. */
static int check_output(struct cli *cli, enum option option)
{
    const char *path = cli->args.text[option];
    struct stat info;
    if (!path)
        return EXIT_DONE;
    if (strcmp(path, "-") == 0) {
        cli->stream = stderr;
        return EXIT_DONE;
    }
    if (option == OPT_KEY && !cli->args.text[OPT_FORCE] && stat(path, &info) == 0 &&
        S_ISREG(info.st_mode) && info.st_size > 0)
        return fail(cli, "%s exists, and may be the only copy of a key; --force replaces it", path);
    return check_writable(cli, path);
}

/* Raw bytes are the standard form. Base64 could not be read back. */
static enum key_format key_file_format(const struct cli *cli)
{
    bool hex = cli->args.text[OPT_FORMAT] && cli->args.number[OPT_FORMAT] == FORMAT_HEX;
    return hex ? FORMAT_HEX : FORMAT_RAW;
}

static int save_output(struct cli *cli, enum option option, struct isokex_bytes bytes)
{
    const char *path = cli->args.text[option];
    if (!path)
        return EXIT_DONE;
    /* Again, since two names for one file show only once it exists. */
    int status = check_distinct(cli);
    return status == EXIT_DONE ? save_file(cli, path, bytes, key_file_format(cli)) : status;
}

static int report_kem(struct cli *cli)
{
    const struct isokex_primitive *result = isokex_result_primitive(cli->call);
    warn_if_insecure(cli, result->insecure, result->suite);
    if (result->secret.size > 0 && save_secret(cli, result->secret) != EXIT_DONE)
        return EXIT_FAILED;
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
    return EXIT_DONE;
}

int run_kem_keygen(struct cli *cli)
{
    const struct arguments *args = &cli->args;
    if (args->number[OPT_FORMAT] == FORMAT_BASE64)
        return fail_usage(cli, "key files are raw or hex");
    int status = check_distinct(cli);
    if (status == EXIT_DONE)
        status = check_output(cli, OPT_KEY);
    if (status == EXIT_DONE)
        status = check_output(cli, OPT_PUBLIC);
    if (status == EXIT_DONE)
        status =
            cli_await(cli, isokex_kem_keygen(cli->client, args->operands[0],
                                             args->text[OPT_KEY_SPACE], cli_options(cli).flags));
    if (status == EXIT_DONE)
        status = save_output(cli, OPT_KEY, isokex_result_primitive(cli->call)->secret_key);
    if (status == EXIT_DONE)
        status = save_output(cli, OPT_PUBLIC, isokex_result_primitive(cli->call)->public_key);
    return status == EXIT_DONE ? report_kem(cli) : status;
}

int run_kem_encaps(struct cli *cli)
{
    struct blob public_key = {0};
    int status = check_distinct(cli);
    if (status == EXIT_DONE)
        status = check_output(cli, OPT_CIPHERTEXT);
    if (status == EXIT_DONE)
        status = load_bytes(cli, &public_key, cli->args.text[OPT_PUBLIC]);
    if (status == EXIT_DONE)
        status = cli_await(cli, isokex_kem_encaps(cli->client, cli->args.operands[0],
                                                  blob_view(&public_key), cli_options(cli).flags));
    blob_free(&public_key);
    if (status == EXIT_DONE)
        status = save_output(cli, OPT_CIPHERTEXT, isokex_result_primitive(cli->call)->ciphertext);
    return status == EXIT_DONE ? report_kem(cli) : status;
}

int run_kem_decaps(struct cli *cli)
{
    struct blob key = {0}, ciphertext = {0};
    int status = check_distinct(cli);
    if (status == EXIT_DONE)
        status = load_bytes(cli, &key, cli->args.text[OPT_KEY]);
    if (status == EXIT_DONE)
        status = load_bytes(cli, &ciphertext, cli->args.text[OPT_CIPHERTEXT]);
    if (status == EXIT_DONE)
        status =
            cli_await(cli, isokex_kem_decaps(cli->client, cli->args.operands[0], blob_view(&key),
                                             blob_view(&ciphertext), cli_options(cli).flags));
    blob_free(&key);
    blob_free(&ciphertext);
    return status == EXIT_DONE ? report_kem(cli) : status;
}

static int act(struct cli *cli)
{
    const struct arguments *args = &cli->args;
    bool generate = args->text[OPT_GENERATE];
    struct blob key = {0}, curve = {0};
    int status = generate ? check_output(cli, OPT_KEY) : load_bytes(cli, &key, args->text[OPT_KEY]);
    if (status == EXIT_DONE && args->text[OPT_PUBLIC])
        status = load_bytes(cli, &curve, args->text[OPT_PUBLIC]);
    struct isokex_bytes key_bytes = blob_view(&key), curve_bytes = blob_view(&curve);
    if (status == EXIT_DONE)
        status =
            cli_await(cli, isokex_csidh(cli->client, args->operands[0], args->text[OPT_KEY_SPACE],
                                        generate ? NULL : &key_bytes,
                                        args->text[OPT_PUBLIC] ? &curve_bytes : NULL));
    blob_free(&key);
    blob_free(&curve);
    if (status == EXIT_DONE && generate)
        status = save_output(cli, OPT_KEY, isokex_result_primitive(cli->call)->secret_key);
    return status;
}

int run_csidh(struct cli *cli)
{
    int status = check_distinct(cli);
    if (status == EXIT_DONE)
        status = act(cli);
    if (status == EXIT_DONE)
        status = check_distinct(cli);
    if (status != EXIT_DONE)
        return status;
    const struct isokex_primitive *result = isokex_result_primitive(cli->call);
    if (save_secret(cli, result->public_key) != EXIT_DONE)
        return EXIT_FAILED;
    report_open(cli, NULL);
    report_secret(cli, "curve", result->public_key);
    report_text(cli, "suite", result->suite);
    report_text(cli, "key_space", result->key_space);
    if (cli->json)
        report_bool(cli, "insecure", result->insecure);
    report_close(cli);
    return EXIT_DONE;
}
