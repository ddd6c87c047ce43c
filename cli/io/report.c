#include "cli/io/report.h"

#include <inttypes.h>
#include <poll.h>
#include <sodium.h>
#include <stdarg.h>
#include <unistd.h>

#include "cli/io/files.h"
#include "common/escape.h"
#include "common/utf8.h"

#define MESSAGE_SIZE 1024

void print_hex(FILE *stream, struct isokex_bytes bytes)
{
    char digits[3];
    for (size_t i = 0; i < bytes.size; i++)
        fwrite(sodium_bin2hex(digits, sizeof digits, &bytes.data[i], 1), 1, 2, stream);
    sodium_memzero(digits, sizeof digits);
}

bool stdout_is_abandoned(void)
{
    struct pollfd out = {STDOUT_FILENO, 0, 0};
    return poll(&out, 1, 0) == 1;
}

static void print_json_string(FILE *stream, const char *text)
{
    fputc('"', stream);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\')
            fprintf(stream, "\\%c", *c);
        else if (*c < 0x20 || *c == 0x7f)
            fprintf(stream, "\\u%04x", *c);
        else
            fputc(*c, stream);
    }
    fputc('"', stream);
}

/* Declares `message` from the calling function's format and arguments. */
#define FORMAT_MESSAGE(message, format)                                                            \
    char(message)[MESSAGE_SIZE];                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(message, sizeof(message), format, arguments);                                        \
    va_end(arguments);                                                                             \
    utf8_repair(message)

void notice(const char *format, ...)
{
    FORMAT_MESSAGE(message, format);
    fflush(stdout);
    fputs("isokex: ", stderr);
    escape_print(stderr, message, 0);
    fputc('\n', stderr);
}

static void report_error(struct cli *cli, const char *code, const char *message)
{
    if (!cli->json)
        return;
    report_open(cli, NULL);
    report_text(cli, "error", code);
    report_text(cli, "message", message);
    report_close(cli);
}

int fail(struct cli *cli, const char *format, ...)
{
    FORMAT_MESSAGE(message, format);
    notice("%s", message);
    report_error(cli, "failed", message);
    return EXIT_FAILED;
}

int fail_usage(struct cli *cli, const char *format, ...)
{
    FORMAT_MESSAGE(message, format);
    notice("%s; see: isokex %s%s--help", message, cli->command ? cli->command : "",
           cli->command ? " " : "");
    report_error(cli, "usage", message);
    return EXIT_USAGE;
}

int exit_status_of(enum isokex_code code)
{
    if (code == ISOKEX_NO_DAEMON || code == ISOKEX_DISCONNECTED)
        return EXIT_NO_DAEMON;
    return code == ISOKEX_OK ? EXIT_DONE : EXIT_FAILED;
}

int fail_call_at(struct cli *cli, const isokex_call *call, const char *place)
{
    char message[MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s%s%s", place, place[0] ? ": " : "", isokex_error(call));
    utf8_repair(message);
    notice("%s", message);
    report_error(cli, isokex_code_name(isokex_result(call)), message);
    return exit_status_of(isokex_result(call));
}

int fail_call(struct cli *cli, const isokex_call *call)
{
    return fail_call_at(cli, call, "");
}

void warn_if_insecure(struct cli *cli, bool insecure, const char *suite)
{
    if (!insecure || cli->warned)
        return;
    cli->warned = true;
    notice("warning: the suite %s is insecure: %s", suite,
           !strstr(suite, "sike") ? "a quantum computer breaks X25519"
           : strstr(suite, "x25519")
               ? "SIKE is broken, and a quantum computer breaks X25519"
               : "SIKE is broken, and anyone can recover its keys in seconds");
}

static void begin_value(struct cli *cli, const char *name)
{
    if (!cli->json) {
        escape_print(cli->stream, name, LABEL_WIDTH);
        fputc(' ', cli->stream);
        return;
    }
    fputs(cli->after_value ? ", " : "", cli->stream);
    if (name) {
        print_json_string(cli->stream, name);
        fputs(": ", cli->stream);
    }
}

static void end_value(struct cli *cli)
{
    cli->after_value = cli->depth > 0;
    if (!cli->json || cli->depth == 0)
        fputc('\n', cli->stream);
}

static void open_bracket(struct cli *cli, const char *name, char bracket)
{
    if (!cli->json)
        return;
    begin_value(cli, name);
    fputc(bracket, cli->stream);
    cli->depth++;
    cli->after_value = false;
}

static void close_bracket(struct cli *cli, char bracket)
{
    if (!cli->json)
        return;
    fputc(bracket, cli->stream);
    cli->depth--;
    end_value(cli);
}

void report_open(struct cli *cli, const char *name)
{
    open_bracket(cli, name, '{');
}

void report_close(struct cli *cli)
{
    close_bracket(cli, '}');
}

void report_open_list(struct cli *cli, const char *name)
{
    open_bracket(cli, name, '[');
}

void report_close_list(struct cli *cli)
{
    close_bracket(cli, ']');
}

void report_text(struct cli *cli, const char *name, const char *text)
{
    if (!text[0] && !cli->json)
        return;
    begin_value(cli, name);
    if (!cli->json)
        escape_print(cli->stream, text, 0);
    else if (text[0])
        print_json_string(cli->stream, text);
    else
        fputs("null", cli->stream);
    end_value(cli);
}

void report_bytes(struct cli *cli, const char *name, struct isokex_bytes bytes)
{
    if (bytes.size == 0)
        return;
    begin_value(cli, name);
    fputs(cli->json ? "\"" : "", cli->stream);
    print_hex(cli->stream, bytes);
    fputs(cli->json ? "\"" : "", cli->stream);
    end_value(cli);
}

void report_bool(struct cli *cli, const char *name, bool value)
{
    begin_value(cli, name);
    fputs(cli->json ? (value ? "true" : "false") : (value ? "yes" : "no"), cli->stream);
    end_value(cli);
}

void report_count(struct cli *cli, const char *name, uint64_t value)
{
    begin_value(cli, name);
    fprintf(cli->stream, "%" PRIu64, value);
    end_value(cli);
}

void report_real(struct cli *cli, const char *name, double value)
{
    begin_value(cli, name);
    fprintf(cli->stream, "%.*f", value < 1 ? 4 : 3, value);
    end_value(cli);
}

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

int save_secret(struct cli *cli, struct isokex_bytes secret)
{
    const char *path = cli->args.text[OPT_OUT];
    return path ? save_file(cli, path, secret, (enum key_format)cli->args.number[OPT_FORMAT])
                : EXIT_DONE;
}

void report_secret(struct cli *cli, const char *name, struct isokex_bytes secret)
{
    if (cli->stream != stdout || (cli->args.text[OPT_OUT] && !cli->json))
        return;
    struct blob text;
    if (cli->json || cli->args.number[OPT_FORMAT] != FORMAT_BASE64) {
        report_bytes(cli, name, secret);
    } else if (blob_encode(&text, secret, FORMAT_BASE64)) {
        begin_value(cli, name);
        fwrite(text.bytes, 1, text.size, cli->stream);
        blob_free(&text);
    }
}

int report_key(struct cli *cli)
{
    const struct isokex_key *key = isokex_result_key(cli->call);
    warn_if_insecure(cli, key->insecure, key->suite);
    if (save_secret(cli, key->secret) != EXIT_DONE)
        return EXIT_FAILED;
    report_open(cli, NULL);
    report_bytes(cli, "id", key->id);
    report_secret(cli, "key", key->secret);
    report_bytes(cli, "session", key->session);
    report_text(cli, "peer", key->peer[0] || cli->json ? key->peer : "(anonymous)");
    if (cli->json)
        report_bool(cli, "anonymous", !key->peer[0]);
    if (cli->json || key->flow == ISOKEX_FLOW_NIKE) {
        report_bytes(cli, "peer_fingerprint", key->peer_fingerprint);
        report_bytes(cli, "own_fingerprint", key->own_fingerprint);
    }
    report_key_properties(cli, key);
    /* A daemon of version 0.1.0 never says so, but of `new` we know it ourselves. */
    if (key->id.size)
        report_bool(cli, "made_here", key->made_here || strcmp(cli->command, "new") == 0);
    report_close(cli);
    return EXIT_DONE;
}
