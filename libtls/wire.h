/* A connection's socket. While it opens, nothing here blocks or reads ahead, and a function that
 * returns false either waits for the socket or has failed the connection. */
#ifndef ISOKEX_LIBTLS_WIRE_H
#define ISOKEX_LIBTLS_WIRE_H

#include "crypto/suite/span.h"
#include "libtls/endpoint.h"

struct wire_buffer {
    uint8_t *bytes;
    size_t size;
};

/* False if memory is short. Needs a buffer or bytes that are not empty. */
bool wire_buffer_append(struct wire_buffer *buffer, struct span bytes);

/* What an opening has half read, and has yet to send. */
struct tls_wire {
    struct wire_buffer input, output;
};

void wire_clear(struct tls_wire *wire);

/* The body is not empty, and lasts until the next read. */
bool wire_read_frame(struct span *body, isokex_tls_connection *connection, size_t max_size);

/* Discards one TLS record of the handshake type. */
bool wire_skip_record(isokex_tls_connection *connection);

/* Both only queue the bytes, so that a frame and the TLS records after it go in one packet. */
bool wire_queue_greeting(isokex_tls_connection *connection, struct span greeting);
bool wire_queue_frame(isokex_tls_connection *connection, enum frame_type type, struct span payload);

/* True once nothing is queued. */
bool wire_flush(isokex_tls_connection *connection);

/* Fails the connection because its socket did. `error` is an errno, or 0 for the end of input. */
bool wire_fail(isokex_tls_connection *connection, int error);

/* For a BIO whose data is a connection. Unlike OpenSSL's socket BIO it raises no SIGPIPE, and it
 * fails once the peer is revoked, even if the kernel still holds data. */
BIO_METHOD *wire_bio_method(void);

#endif
