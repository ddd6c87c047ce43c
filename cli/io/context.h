/* The state of one run of the command, and its calls to the daemon.
 *
 * A function that takes a struct cli and returns bool reports its own failure, through report.h.
 * Its caller only passes the false on, and main() exits with cli->failure. */
#ifndef ISOKEX_CLI_IO_CONTEXT_H
#define ISOKEX_CLI_IO_CONTEXT_H

#include <isokex.h>

#include "cli/io/options.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NO_DAEMON = 3,
};

struct cli {
    struct arguments args; /* Its operands start after the command's name. */
    const char *command;
    isokex *client;
    struct isokex_options options; /* For its calls, as the command line gives them. */
    isokex_call *call;             /* The latest call, whose results are still needed. */
    FILE *stream; /* Where results go: stdout, unless that carries something else. */
    bool json;
    bool warned;              /* It has warned of an insecure suite. */
    enum exit_status failure; /* The exit status, should the command return false. */

    /* The state of the JSON writer. */
    int depth;
    bool after_value;
};

/* How long one call may take: --timeout, or its default. */
uint32_t cli_timeout_ms(const struct cli *cli);

/* Opens a client of the daemon, with the command line's --timeout and --wait. */
isokex *cli_open(const struct cli *cli, const char *socket_path);

/* What belongs in cli->options. */
struct isokex_options cli_options(const struct cli *cli);

/* Waits for the call, which replaces cli->call. The previous one is freed. */
enum isokex_code cli_try(struct cli *cli, isokex_call *call);

/* cli_try, which also reports a failure. */
bool cli_await(struct cli *cli, isokex_call *call);

#endif
