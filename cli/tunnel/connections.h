/* The life of each connection through the tunnel. */
#ifndef ISOKEX_CLI_TUNNEL_CONNECTIONS_H
#define ISOKEX_CLI_TUNNEL_CONNECTIONS_H

#include "cli/tunnel/tunnel.h"

struct tunnel_connection;

/* Takes over a socket that was accepted: a server's wire, or a client's plain side. */
void tunnel_connection_begin(struct tunnel *tunnel, int socket,
                             const struct sockaddr_storage *from);

/* libisokex-tls has news of its wire. */
void tunnel_connection_hear(struct tunnel_connection *connection);

/* Resets all that are left, because the tunnel stops. */
void tunnel_connections_reset(struct tunnel *tunnel);

#endif
