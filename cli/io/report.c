#include "cli/io/report.h"

#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdarg.h>
#include <time.h>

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

void print_card_row(const char *name, const char *suite, struct isokex_bytes fingerprint)
{
    escape_print(stdout, name, LABEL_WIDTH);
    putchar(' ');
    escape_print(stdout, suite, 24);
    putchar(' ');
    print_hex(stdout, fingerprint);
}

void print_endorsed_until(uint64_t seconds)
{
    struct tm parts;
    char date[48];
    if (seconds && gmtime_r(&(time_t){(time_t)seconds}, &parts) &&
        strftime(date, sizeof date, "%FT%TZ", &parts))
        printf(" (endorsed until %s)", date);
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

void notice(const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    utf8_repair(message);
    fflush(stdout);
    fputs("isokex: ", stderr);
    escape_print(stderr, message, 0);
    fputc('\n', stderr);
}

void report_failure(struct cli *cli, enum exit_status status, const char *code, const char *format,
                    ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    utf8_repair(message);
    cli->failure = status;
    if (status == EXIT_USAGE)
        notice("%s; see: isokex %s%s--help", message, cli->command ? cli->command : "",
               cli->command ? " " : "");
    else
        notice("%s", message);
    if (!cli->json)
        return;
    report_open(cli, NULL);
    report_text(cli, "error", code);
    report_text(cli, "message", message);
    report_close(cli);
}

enum exit_status exit_status_of(enum isokex_code code)
{
    if (code == ISOKEX_NO_DAEMON || code == ISOKEX_DISCONNECTED)
        return EXIT_NO_DAEMON;
    return code == ISOKEX_OK ? EXIT_DONE : EXIT_FAILED;
}

bool fail_call_at(struct cli *cli, const isokex_call *call, const char *place)
{
    enum isokex_code code = isokex_result(call);
    report_failure(cli, exit_status_of(code), isokex_code_name(code), "%s%s%s", place,
                   place[0] ? ": " : "", isokex_error(call));
    return false;
}

void warn_if_insecure(struct cli *cli, bool insecure, const char *suite)
{
    if (!insecure || cli->warned)
        return;
    cli->warned = true;
    notice("warning: the suite %s is insecure: %s", suite,
           !strstr(suite, "sike") ? "a quantum computer breaks it"
           : strchr(suite, '+')   ? "SIKE is broken, and a quantum computer breaks the rest"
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

void report_time(struct cli *cli, const char *name, uint64_t seconds)
{
    if (seconds)
        report_count(cli, name, seconds);
    else
        report_text(cli, name, "");
}

void report_real(struct cli *cli, const char *name, double value)
{
    begin_value(cli, name);
    fprintf(cli->stream, "%.*f", value < 1 ? 4 : 3, value);
    end_value(cli);
}

void report_fine_real(struct cli *cli, const char *name, double value)
{
    begin_value(cli, name);
    if (isnan(value))
        fputs(cli->json ? "null" : "unknown", cli->stream);
    else
        fprintf(cli->stream, "%.6f", value);
    end_value(cli);
}

bool report_done(struct cli *cli, const char *name, const char *text)
{
    report_open(cli, NULL);
    report_text(cli, name, text);
    report_close(cli);
    return true;
}
