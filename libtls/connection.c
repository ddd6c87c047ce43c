#include "libtls/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/utf8.h"
#include "libtls/opening.h"

static void tell_caller(isokex_tls_connection *connection, enum isokex_code code)
{
    isokex_tls *tls = connection->tls;

    connection->code = code;
    if (connection->awaited) {
        pthread_cond_broadcast(&tls->opened);
    } else {
        list_move_to_end(&tls->news, &connection->in_news);
        endpoint_announce(tls);
    }
}

bool connection_join_peer(isokex_tls_connection *connection, const char *name)
{
    struct tls_peer *peer = tls_peer_get(connection->tls, name);

    if (!peer)
        return connection_fail_for_memory(connection);
    list_append(&peer->connections, &connection->in_peer);
    connection->peer = peer;
    return true;
}

static void leave_peer(isokex_tls_connection *connection)
{
    list_remove(&connection->in_peer);
    tls_peer_release(connection->peer);
    connection->peer = NULL;
}

void connection_succeed(isokex_tls_connection *connection)
{
    struct tls_peer *peer = connection->peer;

    opening_end(connection);
    if (connection->only_renews) {
        leave_peer(connection);
        shutdown(connection->socket, SHUT_RDWR);
    } else {
        snprintf(connection->peer_name, sizeof connection->peer_name, "%s", peer->name);
        connection->details.suite = connection->suite.text;
        connection->opened = true;
        peer->review_renewals_at = earlier(peer->review_renewals_at, connection->renewal.due_at);
    }
    tell_caller(connection, ISOKEX_OK);
}

bool connection_fail(isokex_tls_connection *connection, enum isokex_code code, const char *format,
                     ...)
{
    char text[640];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    utf8_repair(text);
    connection->error = strdup(text);
    opening_end(connection);
    leave_peer(connection);
    tell_caller(connection, connection->opened ? ISOKEX_REVOKED : code);
    /* This wakes a thread that waits in SSL_read(), and tells the other end at once. */
    shutdown(connection->socket, SHUT_RDWR);
    return false;
}

bool connection_fail_for_memory(isokex_tls_connection *connection)
{
    return connection_fail(connection, ISOKEX_NO_MEMORY, "%s", isokex_error(NULL));
}

void connection_free(isokex_tls_connection *connection)
{
    opening_end(connection);
    leave_peer(connection);
    list_remove(&connection->in_all);
    list_remove(&connection->in_news);
    SSL_free(connection->ssl);
    close(connection->socket);
    free(connection->error);
    free(connection);
}

static isokex_tls_connection *open_connection(isokex_tls *tls, int socket, const char *peer,
                                              bool awaited, bool only_renews)
{
    isokex_tls_connection *connection = tls ? malloc(sizeof *connection) : NULL;

    if (!connection) {
        close(socket);
        return NULL;
    }
    *connection = (isokex_tls_connection){.tls = tls,
                                          .socket = socket,
                                          .awaited = awaited,
                                          .only_renews = only_renews,
                                          .code = ISOKEX_PENDING};
    /* Otherwise the first data would wait for the acknowledgement of the last handshake message. */
    (void)setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    endpoint_lock(tls);
    list_append(&tls->connections, &connection->in_all);
    if (tls->refusal)
        connection_fail(connection, ISOKEX_INVALID, "%s", tls->refusal);
    else if (only_renews && tls->is_server)
        connection_fail(connection, ISOKEX_INVALID, "only a client can renew endorsements");
    else if (awaited && !endpoint_start_thread(tls))
        connection_fail(connection, ISOKEX_NO_MEMORY, "cannot start a thread");
    else
        opening_begin(connection, peer ? peer : "");
    while (awaited && connection->code == ISOKEX_PENDING)
        endpoint_wait(tls);
    endpoint_unlock(tls);
    return connection;
}

isokex_tls_connection *isokex_tls_handshake(isokex_tls *tls, int socket, const char *peer)
{
    return open_connection(tls, socket, peer, true, false);
}

isokex_tls_connection *isokex_tls_start(isokex_tls *tls, int socket, const char *peer)
{
    return open_connection(tls, socket, peer, false, false);
}

isokex_tls_connection *isokex_tls_renew(isokex_tls *tls, int socket, const char *peer)
{
    return open_connection(tls, socket, peer, true, true);
}

isokex_tls_connection *isokex_tls_start_renewal(isokex_tls *tls, int socket, const char *peer)
{
    return open_connection(tls, socket, peer, false, true);
}

void isokex_tls_free(isokex_tls_connection *connection)
{
    if (!connection)
        return;

    isokex_tls *tls = connection->tls;
    endpoint_lock(tls);
    connection_free(connection);
    endpoint_unlock(tls);
}

enum isokex_code isokex_tls_result(const isokex_tls_connection *connection)
{
    return connection ? connection->code : ISOKEX_NO_MEMORY;
}

const char *isokex_tls_error(const isokex_tls_connection *connection)
{
    enum isokex_code code = isokex_tls_result(connection);

    if (code == ISOKEX_OK || code == ISOKEX_PENDING)
        return "";
    return connection && connection->error ? connection->error : isokex_error(NULL);
}

static bool has_opened(const isokex_tls_connection *connection)
{
    return connection && connection->code != ISOKEX_PENDING && connection->opened;
}

SSL *isokex_tls_ssl(const isokex_tls_connection *connection)
{
    return has_opened(connection) ? connection->ssl : NULL;
}

const char *isokex_tls_peer(const isokex_tls_connection *connection)
{
    return has_opened(connection) ? connection->peer_name : NULL;
}

const struct isokex_tls_details *isokex_tls_details(const isokex_tls_connection *connection)
{
    return has_opened(connection) ? &connection->details : NULL;
}

void isokex_tls_set_data(isokex_tls_connection *connection, void *data)
{
    if (connection)
        connection->data = data;
}

void *isokex_tls_data(const isokex_tls_connection *connection)
{
    return connection ? connection->data : NULL;
}
