/* TCP for the commands that need it. An address is HOST:PORT or [IPv6]:PORT. */
#ifndef ISOKEX_CLI_IO_TCP_H
#define ISOKEX_CLI_IO_TCP_H

#include <netdb.h>

#include "cli/io/context.h"
#include "common/address.h"

bool check_address(struct cli *cli, const char *address);

/* The host is "" if the text has none. */
bool tcp_parse(struct cli *cli, struct address *address, const char *text);

/* Blocks. `flags` are getaddrinfo's. */
bool tcp_resolve(struct cli *cli, struct addrinfo **list, const char *text, int flags);

/* Tries each of the name's addresses. Retries a refusal for a moment, since the two ends are often
 * started together. `server` is the command that should be listening there. */
bool tcp_dial(struct cli *cli, int *fd, const char *address, const char *server);

/* tcp_dial, to `isokex respond`. */
bool tcp_connect(struct cli *cli, int *fd, const char *address);

/* Port 0 picks a free one. An empty host means all addresses. */
bool tcp_listen(struct cli *cli, int *fd, const char *address);

/* Prints on stderr where it listens. */
void tcp_announce(int listener);

bool tcp_accept(struct cli *cli, int *fd, int listener);

/* HOST:PORT, or unix:PATH. */
struct address_text {
    char text[128];
};

struct address_text address_text_of(const struct sockaddr_storage *address);

/* The socket's own end. */
struct sockaddr_storage bound_address(int fd);
struct address_text bound_address_text(int fd);

#endif
