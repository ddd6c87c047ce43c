/* One TCP connection with another daemon. */
#ifndef ISOKEX_LINK_CORE_LINK_H
#define ISOKEX_LINK_CORE_LINK_H

#include "proto/isokex.pb-c.h"

#define ADDRESS_TEXT_BYTES 80

struct link;

void link_connected(struct link *link, const char *address);
void link_receive(struct link *link, const uint8_t *bytes, size_t size);

/* The socket has failed or ended. The mesh closes it. */
void link_lost(struct link *link, Isokex__PingReply__Stage stage, const char *reason);

#endif
