/* What every command is given, and the commands. Each returns its exit status. */
#ifndef ISOKEX_CLI_IO_CONTEXT_H
#define ISOKEX_CLI_IO_CONTEXT_H

#include <isokex.h>
#include <time.h>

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
    isokex_call *call; /* The latest that cli_await() was given. */
    FILE *stream;      /* Where results go: stdout, unless that carries something else. */
    bool json;
    bool warned; /* Of an insecure suite. */

    /* Where the JSON writer stands. */
    int depth;
    bool after_value;
};

/* Opens a client with the command line's timeout and patience. */
isokex *cli_open(const struct cli *cli, const char *socket_path);

/* The options that the command line gives. */
struct isokex_options cli_options(const struct cli *cli);

/* Makes the call cli->call, which frees the one before. Waits, and reports a failure. */
int cli_await(struct cli *cli, isokex_call *call);

uint64_t clock_ns(void); /* It counts time asleep. */
struct timespec timespec_of(uint64_t ns);

int run_status(struct cli *cli);
int run_health(struct cli *cli);
int run_metrics(struct cli *cli);
int serve_metrics(struct cli *cli);

int run_id(struct cli *cli);
int run_identity_create(struct cli *cli);
int run_identity_list(struct cli *cli);
int run_identity_rotate(struct cli *cli);
int run_identity_retire(struct cli *cli);
int run_peer_add(struct cli *cli);
int run_peer_list(struct cli *cli);
int run_peer_remove(struct cli *cli);

int run_initiate(struct cli *cli);
int run_respond(struct cli *cli);
int run_nike(struct cli *cli);
int run_new(struct cli *cli);
int run_get(struct cli *cli);
int run_release(struct cli *cli);
int run_ping(struct cli *cli);
int run_watch(struct cli *cli);
int run_wg(struct cli *cli);

int run_kem_keygen(struct cli *cli);
int run_kem_encaps(struct cli *cli);
int run_kem_decaps(struct cli *cli);
int run_csidh(struct cli *cli);

int run_demo(struct cli *cli);
int run_bench(struct cli *cli);

#endif
