/* Results, as JSON or as lines of "name value", and failures. Text from elsewhere is escaped. */
#ifndef ISOKEX_CLI_IO_REPORT_H
#define ISOKEX_CLI_IO_REPORT_H

#include "cli/io/context.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define LABEL_WIDTH 20

/* A line on stderr. */
void notice(const char *format, ...) PRINTF_LIKE(1);

/* Each prints the failure, with --json as an object too, and returns the exit status. */
int fail(struct cli *cli, const char *format, ...) PRINTF_LIKE(2);
int fail_usage(struct cli *cli, const char *format, ...) PRINTF_LIKE(2);
int fail_call(struct cli *cli, const isokex_call *call);
int fail_call_at(struct cli *cli, const isokex_call *call, const char *place);

int exit_status_of(enum isokex_code code);

/* Warns once. */
void warn_if_insecure(struct cli *cli, bool insecure, const char *suite);

/* Objects and lists show only in JSON. The name is NULL at the top and inside a list. */
void report_open(struct cli *cli, const char *name);
void report_close(struct cli *cli);
void report_open_list(struct cli *cli, const char *name);
void report_close_list(struct cli *cli);

/* Empty text is null in JSON, and no line otherwise. */
void report_text(struct cli *cli, const char *name, const char *text);
void report_bytes(struct cli *cli, const char *name, struct isokex_bytes bytes);
void report_bool(struct cli *cli, const char *name, bool value);
void report_count(struct cli *cli, const char *name, uint64_t value);
void report_real(struct cli *cli, const char *name, double value);

/* All that is known of a key, but for the secret and its id. */
void report_key_properties(struct cli *cli, const struct isokex_key *key);

/* Writes the secret to --out, if given. */
int save_secret(struct cli *cli, struct isokex_bytes secret);

/* Shows it, unless it went to --out and the report is for a person or goes to stderr. */
void report_secret(struct cli *cli, const char *name, struct isokex_bytes secret);

/* Saves and reports the key of cli->call. */
int report_key(struct cli *cli);

/* Whether its reader has gone, as `head` does once it has enough. */
bool stdout_is_abandoned(void);

/* For layouts of a command's own. */
void print_hex(FILE *stream, struct isokex_bytes bytes);

#endif
