/* bench --serve: answers the handshakes of `bench --to` on other hosts. serve.c listens, and starts
 * a process for each test, which runs serve_client.c. */
#ifndef ISOKEX_CLI_BENCH_SERVE_H
#define ISOKEX_CLI_BENCH_SERVE_H

#include "cli/io/context.h"

/* A client must greet, and then say what it wants, within this time for each. */
#define SERVE_OPENING_MS 5000

/* Runs until SIGINT or SIGTERM. */
bool bench_serve(struct cli *cli);

/* Checks that a daemon can answer as the command line asks. */
bool serve_check_daemon(struct cli *cli);

/* Takes the socket of a client whose greeting has been read, and serves it until it leaves. */
void serve_client(struct cli *cli, int fd, const char *client_address);

#endif
