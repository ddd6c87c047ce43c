#include "daemon/server/connection.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/util/log.h"
#include "proto/frame.h"
#include "proto/unpack.h"

#define READ_BYTES 16384

/* With this much unwritten, no more requests are taken. */
#define OUTPUT_PAUSE_BYTES 65536

static bool append_frame(struct buffer *output, const Isokex__Response *response, size_t size)
{
    uint8_t *frame = buffer_extend(output, size);

    if (frame)
        frame_pack(frame, &response->base);
    return frame != NULL;
}

/* False if the client has gone. */
static bool flush(int socket, struct buffer *output)
{
    if (output->size == 0)
        return true;

    ssize_t sent = send(socket, output->bytes, output->size, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR;
    buffer_consume(output, (size_t)sent);
    return true;
}

bool connection_send(struct connection *connection, const Isokex__Response *response)
{
    size_t size = frame_size(&response->base);

    if (size == 0)
        return false;
    /* A stream may end while its events are unread, so the limit falls only once all is written. */
    if (connection->output.size == 0 || connection->most_streams < connection->stream_count)
        connection->most_streams = connection->stream_count;

    size_t senders = connection->server->host->config->max_requests + connection->most_streams;
    size_t limit = OUTPUT_PAUSE_BYTES + FRAME_MAX_BODY + senders * OUTPUT_BYTES_PER_REQUEST;
    if (!connection->doomed &&
        (connection->output.size > limit || !append_frame(&connection->output, response, size))) {
        log_warning("closing a connection of uid %u: no room for its unread answers",
                    (unsigned)connection->caller.uid);
        connection->doomed = true;
    }
    server_schedule(connection->server, connection);
    return true;
}

static Isokex__Error describe(const struct error *error)
{
    return *MESSAGE(Error, error, .code = (Isokex__Error__Code)error->code,
                    .message = (char *)error->text, .position = error->position);
}

void connection_send_error(struct connection *connection, uint64_t id, const struct error *error)
{
    Isokex__Error message = describe(error);
    Isokex__Response *response = RESPONSE(ERROR, error, &message);

    response->id = id;
    connection_send(connection, response);
    if (id == 0)
        connection->doomed = true;
}

void connection_refuse(int socket, const struct error *error)
{
    Isokex__Error message = describe(error);
    const Isokex__Response *response = RESPONSE(ERROR, error, &message);
    struct buffer output = {0};

    if (append_frame(&output, response, frame_size(&response->base)))
        flush(socket, &output);
    buffer_consume(&output, output.size);
    close(socket);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void connection_close(struct connection *connection)
{
    struct server *server = connection->server;

    connection->doomed = true;
    requests_cancel(connection, NULL);
    server->routes->free_connection_state(connection->handlers_state);
    list_remove(&connection->link);
    table_free(&connection->deferred);
    users_remove(&server->users, connection);
    server->connection_count--;
    credentials_free(&connection->caller);
    buffer_consume(&connection->input, connection->input.size);
    buffer_consume(&connection->output, connection->output.size);
    uv_close((uv_handle_t *)&connection->poll, on_closed);
    close(connection->socket);
}

void connection_dismiss(struct connection *connection)
{
    struct error error;

    error_set(&error, ERROR_CODE(CANCELLED), "the daemon is stopping; try again once it is back");
    requests_cancel(connection, &error);
    flush(connection->socket, &connection->output);
    connection_close(connection);
}

static void handle_frame(struct connection *connection, const uint8_t *body, size_t size)
{
    struct arena arena = {0};
    struct error error;
    const Isokex__Request *message = proto_unpack(&arena, &isokex__request__descriptor, body, size);

    if (message) {
        request_begin(connection, message);
    } else {
        if (arena.out_of_memory)
            error_no_memory(&error);
        else
            error_set(&error, ERROR_CODE(INVALID),
                      "the frame is not a Request of isokex.proto with its text in UTF-8");
        connection_send_error(connection, 0, &error);
    }
    arena_clear(&arena);
}

/* False if no whole frame has arrived. */
static bool handle_next(struct connection *connection)
{
    struct buffer *input = &connection->input;
    size_t size, max_frame = connection->server->host->config->max_frame;
    struct error error;

    switch (frame_peek(&size, input->bytes, input->size, max_frame)) {
    case FRAME_PARTIAL:
        return false;
    case FRAME_BAD_LENGTH:
        error_set(&error, size ? ERROR_CODE(LIMIT) : ERROR_CODE(INVALID),
                  "a frame has 1 to %zu bytes behind a 4-byte big-endian length, and this one "
                  "claims %zu",
                  max_frame, size);
        connection_send_error(connection, 0, &error);
        break;
    case FRAME_WHOLE:
        handle_frame(connection, input->bytes + FRAME_HEADER_SIZE, size);
        buffer_consume(input, FRAME_HEADER_SIZE + size);
        break;
    }
    return true;
}

static bool has_room(const struct connection *connection)
{
    return !connection->doomed && connection->output.size < OUTPUT_PAUSE_BYTES;
}

static void on_event(uv_poll_t *poll, int status, int events);

static void watch(struct connection *connection, int events)
{
    if (events != connection->watched_events)
        uv_poll_start(&connection->poll, events, on_event);
    connection->watched_events = events;
}

/* It only notes the events. The work waits for this user's turn, in connection_serve. */
static void on_event(uv_poll_t *poll, int status, int events)
{
    struct connection *connection = poll->data;

    /* A connection that waits long for its turn must not cost an event in every pass. */
    if (connection->noted_events)
        watch(connection, 0);
    connection->noted_events |= events;
    if (status != 0 || (events & UV_PRIORITIZED))
        connection->doomed = true;
    server_schedule(connection->server, connection);
}

/* Returns whether more may be waiting in the socket. */
static bool receive(struct connection *connection)
{
    uint8_t bytes[READ_BYTES];
    ssize_t size = recv(connection->socket, bytes, sizeof bytes, 0);

    if (size > 0) {
        uint8_t *place = buffer_extend(&connection->input, (size_t)size);

        if (place)
            memcpy(place, bytes, (size_t)size);
        else
            connection->doomed = true;
        sodium_memzero(bytes, (size_t)size);
    } else if (size == 0) {
        connection->input_ended = true;
    } else if (errno != EAGAIN && errno != EINTR) {
        connection->doomed = true;
    }
    return size == sizeof bytes;
}

void connection_serve(struct connection *connection, uint64_t end_ns)
{
    bool drained = false;

    if (connection->noted_events & UV_READABLE)
        connection->more_to_read = receive(connection);
    connection->noted_events = 0;
    while (!drained && has_room(connection)) {
        drained = !handle_next(connection) || connection->input.size == 0;
        if (!drained && uv_hrtime() >= end_ns)
            break;
    }
    list_remove(&connection->place);

    bool alive = flush(connection->socket, &connection->output) && !connection->doomed;
    bool writing = connection->output.size > 0;
    if (!alive || (connection->input_ended && drained && !writing && !connection->request_count)) {
        connection_close(connection);
        return;
    }
    connection->unfinished = !drained || connection->more_to_read;
    if (!drained && has_room(connection))
        server_schedule(connection->server, connection);

    /* libuv reports a hang-up as whichever event is being watched. While we are not reading, we
     * watch for urgent data, which no client has a use for, and take that event as the hang-up. */
    int events = drained && !connection->input_ended ? UV_READABLE : UV_PRIORITIZED;
    watch(connection, events | (writing ? UV_WRITABLE : 0));
}

bool connection_open(struct server *server, int socket, const struct credentials *caller,
                     struct error *error)
{
    struct connection *connection = malloc(sizeof *connection);

    if (!connection)
        return error_no_memory(error);
    *connection = (struct connection){.server = server, .caller = *caller, .socket = socket};
    bool has_user = users_add(&server->users, connection);
    if (!has_user || uv_poll_init(server->host->loop, &connection->poll, socket) != 0) {
        if (has_user)
            users_remove(&server->users, connection);
        free(connection);
        return error_no_memory(error);
    }
    connection->poll.data = connection;
    list_append(&server->connections, &connection->link);
    server->connection_count++;
    watch(connection, UV_READABLE);
    return true;
}
