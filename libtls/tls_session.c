#include "libtls/tls_session.h"

#include <errno.h>
#include <openssl/err.h>

#include "libtls/connection.h"
#include "libtls/opening.h"

#define CIPHER_SUITE "TLS_AES_256_GCM_SHA384"
static const unsigned char cipher_suite_id[] = {0x13, 0x02};

static const struct tls_credentials *credentials_of(const SSL *ssl)
{
    const isokex_tls_connection *connection = BIO_get_data(SSL_get_rbio(ssl));

    return &connection->opening->credentials;
}

/* OpenSSL takes an external PSK in the form of a session. Returns 0 on failure. */
static int make_session(SSL_SESSION **result, SSL *ssl)
{
    const struct tls_credentials *credentials = credentials_of(ssl);
    const SSL_CIPHER *cipher = SSL_CIPHER_find(ssl, cipher_suite_id);
    SSL_SESSION *session = SSL_SESSION_new();

    if (session && cipher &&
        SSL_SESSION_set1_master_key(session, credentials->secret, sizeof credentials->secret) &&
        SSL_SESSION_set_cipher(session, cipher) &&
        SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION)) {
        *result = session;
        return 1;
    }
    SSL_SESSION_free(session);
    return 0;
}

/* With one cipher suite, `hash` can only be the PSK's. */
static int use_psk(SSL *ssl, const EVP_MD *hash, const unsigned char **identity, size_t *size,
                   SSL_SESSION **session)
{
    const char *text = credentials_of(ssl)->identity;

    (void)hash;
    *identity = (const unsigned char *)text;
    *size = strlen(text);
    return make_session(session, ssl);
}

/* Any other identity ends the handshake here. OpenSSL would otherwise try it as a ticket. */
static int find_psk(SSL *ssl, const unsigned char *identity, size_t size, SSL_SESSION **session)
{
    const char *text = credentials_of(ssl)->identity;

    return size == strlen(text) && memcmp(identity, text, size) == 0 && make_session(session, ssl);
}

SSL_CTX *tls_session_context(bool is_server)
{
    SSL_CTX *context = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());

    if (!context)
        return NULL;
    /* The system's openssl.cnf may have set options, such as one that takes a cut for an end. */
    SSL_CTX_clear_options(context, SSL_CTX_get_options(context));
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    if (is_server) {
        SSL_CTX_set_psk_find_session_callback(context, find_psk);
    } else {
        SSL_CTX_set_psk_use_session_callback(context, use_psk);
        /* No root is loaded, so a server that shows a certificate in place of the PSK fails. */
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    }
    if (SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
        SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) &&
        SSL_CTX_set_ciphersuites(context, CIPHER_SUITE) &&
        SSL_CTX_set1_groups_list(context, "X25519") && SSL_CTX_set_num_tickets(context, 0) &&
        SSL_CTX_set_max_early_data(context, 0) && SSL_CTX_set_recv_max_early_data(context, 0))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

bool tls_session_begin(isokex_tls_connection *connection)
{
    const isokex_tls *tls = connection->tls;

    SSL_free(connection->ssl);
    connection->ssl = SSL_new(tls->ssl_context);

    BIO *bio = connection->ssl ? BIO_new(tls->bio_method) : NULL;
    if (!bio)
        return connection_fail_for_memory(connection);
    BIO_set_data(bio, connection);
    BIO_set_init(bio, 1);
    SSL_set_bio(connection->ssl, bio, bio);
    if (tls->is_server) {
        SSL_set_accept_state(connection->ssl);
        return true;
    }
    SSL_set_connect_state(connection->ssl);
    tls_session_advance(connection);
    return connection->opening;
}

static void fail_handshake(isokex_tls_connection *connection, int outcome, int error)
{
    unsigned long cause = ERR_peek_last_error();
    const char *reason = ERR_reason_error_string(cause);

    if (outcome == SSL_ERROR_SYSCALL)
        wire_fail(connection, error);
    else if (ERR_GET_REASON(cause) == SSL_R_UNEXPECTED_EOF_WHILE_READING)
        wire_fail(connection, 0);
    else
        connection_fail(connection, ISOKEX_HANDSHAKE_FAILED, "the TLS handshake failed: %s",
                        reason ? reason : "the other end did not use the key");
    ERR_clear_error();
}

bool tls_session_advance(isokex_tls_connection *connection)
{
    ERR_clear_error();

    int result = SSL_do_handshake(connection->ssl), error = errno;
    int outcome = SSL_get_error(connection->ssl, result);
    /* "Reused" means that a PSK was used, and the callbacks above allow only ours. */
    if (outcome == SSL_ERROR_NONE && SSL_session_reused(connection->ssl))
        return true;
    if (outcome != SSL_ERROR_WANT_READ)
        fail_handshake(connection, outcome, error);
    return false;
}
