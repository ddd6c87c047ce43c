/* Echoes what its peers send over TLS, one connection at a time.
 *
 *     echo_server IPV4 PORT        port 0 picks a free one
 */
#include <isokex-tls.h>

#include "echo_socket.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        quit("usage: echo_server IPV4 PORT");
    int listener = listen_on(argv[1], argv[2]);
    isokex_tls *tls = isokex_tls_open(ISOKEX_RESPONDER, NULL);

    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        isokex_tls_connection *connection = isokex_tls_handshake(tls, client, NULL);
        SSL *ssl = isokex_tls_ssl(connection);
        if (ssl) {
            printf("serving %s\n", isokex_tls_peer(connection));
            char bytes[4096];
            int size;
            while ((size = SSL_read(ssl, bytes, sizeof bytes)) > 0 &&
                   SSL_write(ssl, bytes, size) > 0)
                continue;
            if (SSL_get_error(ssl, size) == SSL_ERROR_ZERO_RETURN)
                SSL_shutdown(ssl);
        }
        if (isokex_tls_result(connection) != ISOKEX_OK)
            fprintf(stderr, "%s\n", isokex_tls_error(connection));
        isokex_tls_free(connection);
    }
    quit("cannot accept");
}
