/* A tunnel's addresses: HOST:PORT or unix:PATH. */
#ifndef ISOKEX_CLI_TUNNEL_PLACES_H
#define ISOKEX_CLI_TUNNEL_PLACES_H

#include "cli/io/tcp.h"

#define MAX_PLACES 8

/* The socket addresses that one such text stands for. */
struct places {
    struct sockaddr_storage all[MAX_PLACES];
    size_t count;
};

bool place_is_unix(const char *text);
socklen_t place_size(const struct sockaddr_storage *place);

/* Takes the first MAX_PLACES different addresses. */
void places_from_list(struct places *places, const struct addrinfo *list);

/* Blocks while it resolves a name. `flags` are getaddrinfo's. */
bool places_resolve(struct cli *cli, struct places *places, const char *text, int flags);

/* The first that is neither loopback nor a Unix socket, or NULL. */
const struct sockaddr_storage *places_find_exposed(const struct places *places);

/* Fails if there is such a one, since plain text would then cross a network. */
bool places_require_local(struct cli *cli, const struct places *places);

#endif
