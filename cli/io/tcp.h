/* TCP for the commands that need it. An address is HOST:PORT or [IPv6]:PORT. */
#ifndef ISOKEX_CLI_IO_TCP_H
#define ISOKEX_CLI_IO_TCP_H

#include "cli/io/context.h"

bool check_address(struct cli *cli, const char *address);

/* Tries each of the name's addresses. Retries a refusal for a moment, since the two ends are often
 * started together. */
bool tcp_connect(struct cli *cli, int *fd, const char *address);

/* Prints on stderr where it listens. Port 0 picks a free one. An empty host means all addresses. */
bool tcp_listen(struct cli *cli, int *fd, const char *address);

bool tcp_accept(struct cli *cli, int *fd, int listener);

#endif
