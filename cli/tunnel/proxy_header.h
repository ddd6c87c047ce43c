/* Version 2 of HAProxy's PROXY protocol, which tells a target who has connected. */
#ifndef ISOKEX_CLI_TUNNEL_PROXY_HEADER_H
#define ISOKEX_CLI_TUNNEL_PROXY_HEADER_H

#include <stdint.h>
#include <sys/socket.h>

#include "common/name.h"

struct proxy_header {
    uint8_t bytes[16 + 36 + 3 +
                  NAME_MAX_LENGTH]; /* The fixed part, IPv6 addresses, and the longest name. */
    size_t size;
};

/* `from` and `to` are the two ends of the peer's connection. */
struct proxy_header proxy_header_for(const struct sockaddr_storage *from,
                                     const struct sockaddr_storage *to, const char *peer);

#endif
