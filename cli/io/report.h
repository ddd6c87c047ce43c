/* What the command prints: failures, and results as JSON or as lines of "name value". All text is
 * escaped, since it may come from a file or a peer. */
#ifndef ISOKEX_CLI_IO_REPORT_H
#define ISOKEX_CLI_IO_REPORT_H

#include "cli/io/context.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define LABEL_WIDTH 20

/* Prints a line on stderr. */
void notice(const char *format, ...) PRINTF_LIKE(1);

/* Prints the failure on stderr, and with --json also as an object whose "error" is `code`. Sets
 * cli->failure. */
void report_failure(struct cli *cli, enum exit_status status, const char *code, const char *format,
                    ...) PRINTF_LIKE(4);

/* report_failure as expressions that are false: `return fail(cli, "...");` */
#define fail(cli, ...) (report_failure(cli, EXIT_FAILED, "failed", __VA_ARGS__), false)
#define fail_usage(cli, ...) (report_failure(cli, EXIT_USAGE, "usage", __VA_ARGS__), false)
#define fail_call(cli, call) fail_call_at(cli, call, "")

/* `place` is the file and line that caused the call to fail, or "". Returns false. */
bool fail_call_at(struct cli *cli, const isokex_call *call, const char *place);

enum exit_status exit_status_of(enum isokex_code code);

/* Warns only the first time. */
void warn_if_insecure(struct cli *cli, bool insecure, const char *suite);

/* Objects and lists show only in JSON. The name is NULL at the top and inside a list. */
void report_open(struct cli *cli, const char *name);
void report_close(struct cli *cli);
void report_open_list(struct cli *cli, const char *name);
void report_close_list(struct cli *cli);

/* Empty text is null in JSON, and is left out of the lines. Empty bytes are left out of both. */
void report_text(struct cli *cli, const char *name, const char *text);
void report_bytes(struct cli *cli, const char *name, struct isokex_bytes bytes);
void report_bool(struct cli *cli, const char *name, bool value);
void report_count(struct cli *cli, const char *name, uint64_t value);
void report_real(struct cli *cli, const char *name, double value);

/* A time in Unix seconds. 0 is treated as empty text is. */
void report_time(struct cli *cli, const char *name, uint64_t seconds);

/* With six decimals, for a figure that may be tiny. NAN is null in JSON, and else "unknown". */
void report_fine_real(struct cli *cli, const char *name, double value);

/* A whole report of one text, such as "removed db-1". Returns true. */
bool report_done(struct cli *cli, const char *name, const char *text);

/* For output that a command lays out itself. print_card_row starts a line of a table of cards. */
void print_hex(FILE *stream, struct isokex_bytes bytes);
void print_card_row(const char *name, const char *suite, struct isokex_bytes fingerprint);

/* Adds the end of an endorsement to such a line, unless it is 0. */
void print_endorsed_until(uint64_t seconds);

#endif
