/* When a client must run a handshake for the sake of its open connections.
 *
 * A daemon revokes a peer whose endorsement expires, and learns a newer one only from a handshake.
 * Each replica of a server has a daemon of its own, so each connection has its own times, which
 * only a handshake with the same server process moves. */
#ifndef ISOKEX_LIBTLS_RENEWALS_H
#define ISOKEX_LIBTLS_RENEWALS_H

#include <stdint.h>

#include "libtls/protocol.h"

struct tls_peer;

/* What a handshake showed. Both times are NEVER if no endorsement travelled. */
struct tls_renewal {
    uint8_t server[SERVER_NAME_BYTES];
    uint64_t due_at;
    uint64_t expires_at; /* Of the first of the two ends' endorsements to do so. */
};

/* Call it when a client's handshake has completed. Gives the result to the connections that go to
 * the same server process, and returns it for the key. */
struct tls_renewal renewals_note_handshake(struct tls_peer *peer,
                                           const uint8_t server[SERVER_NAME_BYTES],
                                           uint64_t expires_at);

#endif
