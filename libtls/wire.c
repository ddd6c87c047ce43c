#include "libtls/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>

#include "libtls/connection.h"
#include "libtls/opening.h"

#define LENGTH_BYTES 4

void wire_clear(struct tls_wire *wire)
{
    free(wire->input.bytes);
    free(wire->output.bytes);
}

static bool make_room(struct wire_buffer *buffer, size_t size)
{
    uint8_t *bytes = realloc(buffer->bytes, size);

    if (bytes)
        buffer->bytes = bytes;
    return bytes;
}

bool wire_buffer_append(struct wire_buffer *buffer, struct span bytes)
{
    if (!make_room(buffer, buffer->size + bytes.size))
        return false;
    span_append(buffer->bytes + buffer->size, bytes);
    buffer->size += bytes.size;
    return true;
}

static bool must_wait(int error)
{
    return error == EAGAIN || error == EINTR;
}

bool wire_fail(isokex_tls_connection *connection, int error)
{
    const struct tls_opening *opening = connection->opening;

    if (error && error != ECONNRESET && error != EPIPE)
        return connection_fail(connection, ISOKEX_TRANSPORT, "the connection failed: %s",
                               strerror(error));
    if (connection->tls->is_server)
        return connection_fail(connection, ISOKEX_TRANSPORT, "the client hung up%s",
                               connection->details.handshakes > 0
                                   ? " after a handshake, as it does to renew endorsements"
                                   : "");
    if (opening->greeting_size == 0)
        return connection_fail(connection, ISOKEX_TRANSPORT,
                               "the server hung up at once; it may be full, or stopping");
    return connection_fail(connection, ISOKEX_TRANSPORT,
                           "the server hung up, and only its log says why; check that each host "
                           "has the other's card%s, and that both name the same service",
                           opening_has_endorsements(opening) ? " or accepts its endorsement" : "");
}

/* ---- Reading ---- */

/* True once the input holds at least `size` bytes. */
static bool fill(isokex_tls_connection *connection, size_t size)
{
    struct wire_buffer *input = &connection->opening->wire.input;

    if (input->size < size && !make_room(input, size))
        return connection_fail_for_memory(connection);
    while (input->size < size) {
        ssize_t got =
            recv(connection->socket, input->bytes + input->size, size - input->size, MSG_DONTWAIT);

        if (got <= 0)
            return (got == 0 || !must_wait(errno)) && wire_fail(connection, got ? errno : 0);
        input->size += (size_t)got;
    }
    return true;
}

bool wire_read_frame(struct span *body, isokex_tls_connection *connection, size_t max_size)
{
    struct wire_buffer *input = &connection->opening->wire.input;
    uint32_t length;

    if (!fill(connection, LENGTH_BYTES))
        return false;
    memcpy(&length, input->bytes, LENGTH_BYTES);
    length = ntohl(length);
    if (length == 0 || length > max_size)
        return opening_fail_as_foreign(connection);
    if (!fill(connection, LENGTH_BYTES + length))
        return false;
    *body = SPAN(input->bytes + LENGTH_BYTES, length);
    input->size = 0;
    return true;
}

bool wire_skip_record(isokex_tls_connection *connection)
{
    struct wire_buffer *input = &connection->opening->wire.input;

    if (!fill(connection, SSL3_RT_HEADER_LENGTH))
        return false;

    size_t length = (size_t)input->bytes[3] << 8 | input->bytes[4];
    if (input->bytes[0] != SSL3_RT_HANDSHAKE || length > MAX_FRAME_BYTES)
        return opening_fail_as_foreign(connection);
    if (!fill(connection, SSL3_RT_HEADER_LENGTH + length))
        return false;
    input->size = 0;
    return true;
}

/* ---- Writing ---- */

static bool queue(isokex_tls_connection *connection, struct span head, struct span tail)
{
    struct wire_buffer *output = &connection->opening->wire.output;
    uint32_t length = htonl((uint32_t)(head.size + tail.size));

    return (wire_buffer_append(output, SPAN(&length, LENGTH_BYTES)) &&
            wire_buffer_append(output, head) && wire_buffer_append(output, tail)) ||
           connection_fail_for_memory(connection);
}

bool wire_queue_greeting(isokex_tls_connection *connection, struct span greeting)
{
    return queue(connection, greeting, NO_SPAN);
}

bool wire_queue_frame(isokex_tls_connection *connection, enum frame_type type, struct span payload)
{
    return queue(connection, SPAN_LE(1, type), payload);
}

bool wire_flush(isokex_tls_connection *connection)
{
    struct wire_buffer *output = &connection->opening->wire.output;

    while (output->size > 0) {
        ssize_t sent =
            send(connection->socket, output->bytes, output->size, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent < 0)
            return !must_wait(errno) && wire_fail(connection, errno);
        output->size -= (size_t)sent;
        memmove(output->bytes, output->bytes + sent, output->size);
    }
    return true;
}

/* ---- The BIO ----
 * Once the connection is open, this runs on the caller's threads, without the lock. */

static int bio_read(BIO *bio, char *bytes, int size)
{
    const isokex_tls_connection *connection = BIO_get_data(bio);
    bool is_opening = connection->code == ISOKEX_PENDING;

    /* Until that step, what comes next on the socket is a frame, which is not for OpenSSL. */
    if (is_opening && connection->opening->step != opening_run_tls) {
        BIO_set_retry_read(bio);
        return -1;
    }

    ssize_t got = recv(connection->socket, bytes, (size_t)size, is_opening ? MSG_DONTWAIT : 0);
    BIO_clear_retry_flags(bio);
    if (connection->code == ISOKEX_REVOKED) {
        errno = ECONNABORTED;
        return -1;
    }
    if (got == 0)
        BIO_set_flags(bio, BIO_FLAGS_IN_EOF);
    if (got < 0 && must_wait(errno))
        BIO_set_retry_read(bio);
    return (int)got;
}

static int bio_write(BIO *bio, const char *bytes, int size)
{
    const isokex_tls_connection *connection = BIO_get_data(bio);

    BIO_clear_retry_flags(bio);
    if (connection->code == ISOKEX_PENDING)
        return wire_buffer_append(&connection->opening->wire.output, SPAN(bytes, (size_t)size))
                   ? size
                   : -1;

    ssize_t sent = send(connection->socket, bytes, (size_t)size, MSG_NOSIGNAL);
    if (sent < 0 && must_wait(errno))
        BIO_set_retry_write(bio);
    return (int)sent;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    const isokex_tls_connection *connection = BIO_get_data(bio);

    (void)number;
    if (command == BIO_C_GET_FD && pointer)
        *(int *)pointer = connection->socket;
    if (command == BIO_C_GET_FD)
        return connection->socket;
    return command == BIO_CTRL_FLUSH ||
           (command == BIO_CTRL_EOF && BIO_test_flags(bio, BIO_FLAGS_IN_EOF));
}

BIO_METHOD *wire_bio_method(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK | BIO_TYPE_DESCRIPTOR, "isokex socket");

    if (method) {
        BIO_meth_set_read(method, bio_read);
        BIO_meth_set_write(method, bio_write);
        BIO_meth_set_ctrl(method, bio_control);
    }
    return method;
}
