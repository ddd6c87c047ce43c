/* TCP for the commands that need it. An address is HOST:PORT or [IPv6]:PORT. Each function reports
 * its failure and returns an exit status. */
#ifndef ISOKEX_CLI_IO_TCP_H
#define ISOKEX_CLI_IO_TCP_H

#include "cli/io/context.h"

int check_address(struct cli *cli, const char *address);

/* Tries each of the name's addresses. Retries a refusal for a moment, since the two ends are often
 * started together. */
int tcp_connect(struct cli *cli, int *fd, const char *address);

/* Says on stderr where it listens. Port 0 picks a free one, and an empty host means every address.
 */
int tcp_listen(struct cli *cli, int *fd, const char *address);

int tcp_accept(struct cli *cli, int *fd, int listener);

#endif
