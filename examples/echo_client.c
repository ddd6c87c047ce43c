/* Sends each line of its input to echo_server over TLS, and prints what comes back.
 *
 *     echo_client PEER IPV4 PORT
 */
#include <isokex-tls.h>

#include "echo_socket.h"

int main(int argc, char **argv)
{
    if (argc != 4)
        quit("usage: echo_client PEER IPV4 PORT");
    isokex_tls *tls = isokex_tls_open(ISOKEX_INITIATOR, NULL);
    isokex_tls_connection *connection =
        isokex_tls_handshake(tls, connect_to(argv[2], argv[3]), argv[1]);
    SSL *ssl = isokex_tls_ssl(connection);
    if (!ssl)
        quit(isokex_tls_error(connection));

    char line[4096];
    while (fgets(line, sizeof line, stdin) && SSL_write(ssl, line, (int)strlen(line)) > 0)
        for (int left = (int)strlen(line), got; left > 0; left -= got) {
            if ((got = SSL_read(ssl, line, left)) <= 0)
                quit("the connection was cut");
            fwrite(line, 1, (size_t)got, stdout);
            fflush(stdout);
        }
    /* The first call ends our data, and the second waits for the end of the server's. */
    if (!feof(stdin) || SSL_shutdown(ssl) < 0 || SSL_shutdown(ssl) != 1)
        quit("the connection was cut");
    isokex_tls_free(connection);
    isokex_tls_close(tls);
}
