/* OpenSSL, held to TLS 1.3 with one external PSK and a fresh X25519 exchange. */
#ifndef ISOKEX_LIBTLS_TLS_SESSION_H
#define ISOKEX_LIBTLS_TLS_SESSION_H

#include "libtls/endpoint.h"

/* One connection's PSK, as TLS uses it. Wipe it. */
struct tls_credentials {
    char identity[2 * sizeof(struct psk_offer) + 1]; /* The offer, in hex. */
    uint8_t secret[48];
};

/* NULL on failure. */
SSL_CTX *tls_session_context(bool is_server);

/* Gives the connection a new SSL, which uses its opening's credentials. A client's queues its
 * ClientHello, and reads nothing yet. On failure, fails the connection. */
bool tls_session_begin(isokex_tls_connection *connection);

/* True once the other end's Finished has verified. Otherwise it waits for the socket, or has failed
 * the connection. */
bool tls_session_advance(isokex_tls_connection *connection);

#endif
