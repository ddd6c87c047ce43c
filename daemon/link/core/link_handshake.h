/* A handshake that opens a link, or runs inside one. */
#ifndef ISOKEX_LINK_CORE_LINK_HANDSHAKE_H
#define ISOKEX_LINK_CORE_LINK_HANDSHAKE_H

#include "crypto/ake/result.h"

struct link_handshake;

void link_handshake_send(struct link_handshake *channel, const uint8_t *message, size_t size);

/* Each ends the handshake. `last` is the initiator's M3. */
void link_handshake_established(struct link_handshake *channel, const struct ake_result *secret,
                                const uint8_t *last, size_t size);
void link_handshake_failed(struct link_handshake *channel, bool busy, const char *reason);

#endif
