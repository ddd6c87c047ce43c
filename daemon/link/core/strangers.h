/* Incoming connections that have not yet proved who they are. */
#ifndef ISOKEX_LINK_CORE_STRANGERS_H
#define ISOKEX_LINK_CORE_STRANGERS_H

#include "daemon/link/core/link_handshake.h"

#define LINK_SOURCE_BYTES 16

struct link;
struct mesh;

/* A connection has come in. Strangers from one `source` share one turn. `address` is the far end's,
 * for the log. NULL if out of memory. */
struct link *strangers_accept(struct mesh *mesh, void *socket,
                              const uint8_t source[LINK_SOURCE_BYTES], const char *address);
/* The initiator has passed the gate. `peer` is NULL if a stranger could have passed it too. False
 * means that the handshake must fail as busy, before any public-key work. */
bool strangers_admit(struct link_handshake *channel, const char *peer);

#endif
