/* The life of a connection: opening, open, failed or revoked, freed. */
#ifndef ISOKEX_LIBTLS_CONNECTION_H
#define ISOKEX_LIBTLS_CONNECTION_H

#include <stdatomic.h>

#include "libtls/endpoint.h"
#include "libtls/peers.h"

struct isokex_tls_connection {
    isokex_tls *tls;
    struct list in_all, in_news, in_peer;
    struct tls_peer *peer;       /* NULL until a server knows it, and after a failure. */
    struct tls_opening *opening; /* NULL once it has opened or failed. */
    int socket;
    SSL *ssl;
    bool awaited;     /* By isokex_tls_handshake(), so it is never among the news. */
    bool only_renews; /* A client's, which ends with its handshake. */
    struct tls_renewal renewal;
    void *data;

    /* The caller's threads read these without the lock. Each changes before `code` says so. */
    _Atomic enum isokex_code code;
    bool opened;
    char *error; /* NULL if memory was short. */
    char peer_name[NAME_MAX_LENGTH + 1];
    struct suite_text suite;
    struct isokex_tls_details details;
};

/* One that only renews is over by then, and never counts as opened. */
void connection_succeed(isokex_tls_connection *connection);

/* Shuts the socket down, and tells the caller. An open connection becomes ISOKEX_REVOKED, whatever
 * the code. Always returns false. */
bool connection_fail(isokex_tls_connection *connection, enum isokex_code code, const char *format,
                     ...) __attribute__((format(printf, 3, 4)));
bool connection_fail_for_memory(isokex_tls_connection *connection);

/* Ties the connection's fate to the peer's. On failure, fails the connection. */
bool connection_join_peer(isokex_tls_connection *connection, const char *name);

void connection_free(isokex_tls_connection *connection);

#endif
