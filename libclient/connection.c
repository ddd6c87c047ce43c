#include "libclient/connection.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "libclient/client.h"
#include "libclient/request.h"

#define FIRST_RETRY_MS 10
#define LONGEST_RETRY_MS 500

/* For a daemon that is running but whose backlog is full. This delay does not grow: a client that
 * backed off would lose every free place to clients that do not. */
#define BACKLOG_RETRY_MS 4

static void consume(struct frame_buffer *buffer, size_t size)
{
    buffer->size -= size;
    memmove(buffer->bytes, buffer->bytes + size, buffer->size);
    explicit_bzero(buffer->bytes + buffer->size, size);
}

void connection_close(isokex *client)
{
    if (client->socket_fd >= 0)
        close(client->socket_fd);
    client->socket_fd = -1;
    client->greeted = client->blocked = false;
    client->in_flight = 0;
    consume(&client->input, client->input.size);
    consume(&client->output, client->output.size);
}

static void retry_later(isokex *client)
{
    uint32_t delay = client->retry_delay_ms ? 2 * client->retry_delay_ms : FIRST_RETRY_MS;
    client->retry_delay_ms = delay < LONGEST_RETRY_MS ? delay : LONGEST_RETRY_MS;
    client->retry_at = clock_now_ms() + client->retry_delay_ms;
}

/* Decides what a lost connection means for one call: it fails, or waits for the next connection. */
static void settle_call(isokex_call *call, enum isokex_code code, bool was_greeted)
{
    isokex *client = call->client;
    bool hopeless = code == ISOKEX_PROTOCOL || code == ISOKEX_UNSUPPORTED;
    if (call->detached) {
        isokex_free(call);
    } else if (call->state == CALL_IDLE) {
        /* A handshake that is between two steps fails at its next isokex_advance(). */
        call->bound = call->handle != 0;
        call->handle = 0;
    } else if (call->is_watch && !hopeless) {
        call_set_state(call, CALL_QUEUED);
        watch_expire(call);
    } else if (call->state != CALL_QUEUED || call->bound || hopeless) {
        call_fail(call, code, "%s", client->trouble);
    } else if (!was_greeted && clock_now_ms() - call->queued_at >= client->patience_ms) {
        call_fail(call, code == ISOKEX_DISCONNECTED ? ISOKEX_NO_DAEMON : code, "%s",
                  client->trouble);
    }
}

/* Gives up the connection. `reason` replaces client->trouble, unless it is NULL. */
static void lose(isokex *client, enum isokex_code code, const char *reason)
{
    bool was_greeted = client->greeted;
    if (reason)
        snprintf(client->trouble, sizeof client->trouble, "%s", reason);
    /* close() would leave the socket in the epoll set if a child process still has a copy of it. */
    if (client->socket_fd >= 0)
        epoll_ctl(client->epoll_fd, EPOLL_CTL_DEL, client->socket_fd, NULL);
    connection_close(client);
    retry_later(client);
    for (isokex_call *call = TAILQ_FIRST(&client->all), *next; call; call = next) {
        next = TAILQ_NEXT(call, all_link);
        settle_call(call, code, was_greeted);
    }
}

static void lose_to_garbage(isokex *client)
{
    lose(client, ISOKEX_PROTOCOL,
         "the answer on the socket is malformed; check that the socket is isokexd's");
}

static bool listen_for(isokex *client, int operation)
{
    struct epoll_event event = {.events = EPOLLIN | (client->blocked ? EPOLLOUT : 0)};
    if (epoll_ctl(client->epoll_fd, operation, client->socket_fd, &event) == 0)
        return true;
    lose(client, ISOKEX_NO_MEMORY, "the kernel has no room to poll the daemon's socket");
    return false;
}

static void open_connection(isokex *client)
{
    client->socket_fd = dial_daemon(client->trouble, client->socket_path);
    if (client->socket_fd < 0) {
        if (errno == EAGAIN)
            client->retry_at = clock_now_ms() + BACKLOG_RETRY_MS;
        else
            lose(client, ISOKEX_NO_DAEMON, NULL);
        return;
    }
    if (!listen_for(client, EPOLL_CTL_ADD))
        return;
    Isokex__Request *request =
        REQUEST(HELLO, hello, MESSAGE(Hello, hello, .version = PROTO_VERSION));
    request->id = HELLO_ID;
    frame_pack(client->output.bytes, &request->base);
    client->output.size = frame_size(&request->base);
}

/* Handles a response that belongs to no call: the hello's answer, or an error of the connection. */
static void receive_about_connection(isokex *client, const struct reply *reply)
{
    const Isokex__Response *response = reply->response;
    if (response->body_case == ISOKEX__RESPONSE__BODY_ERROR) {
        lose(client, reply_error_code(reply), response->error->message);
    } else if (client->greeted || response->id != HELLO_ID ||
               response->body_case != ISOKEX__RESPONSE__BODY_HELLO) {
        lose_to_garbage(client);
    } else if (response->hello->version != PROTO_VERSION) {
        lose(client, ISOKEX_UNSUPPORTED,
             "the daemon speaks another version of the API; install a libisokex to match it");
    } else {
        uint32_t limit = response->hello->max_in_flight;
        client->max_in_flight = limit ? limit : SIZE_MAX;
        client->max_frame = response->hello->max_frame ? response->hello->max_frame : SIZE_MAX;
        client->watches_are_extra = response->hello->watches_are_extra;
        client->greeted = true;
        client->retry_delay_ms = 0;
        client->trouble[0] = '\0';
    }
}

static void receive_frame(isokex *client, const uint8_t *body, size_t size)
{
    struct reply *reply;
    enum isokex_code code = reply_parse(&reply, body, size);
    if (code == ISOKEX_NO_MEMORY) {
        lose(client, code, isokex_error(NULL));
    } else if (code != ISOKEX_OK || (client->greeted && reply->response->id > client->last_id)) {
        reply_free(reply);
        lose_to_garbage(client);
    } else if (!client->greeted || reply->response->id <= HELLO_ID) {
        receive_about_connection(client, reply);
        reply_free(reply);
    } else {
        call_dispatch(client, reply);
    }
}

static void receive_frames(isokex *client)
{
    struct frame_buffer *input = &client->input;
    size_t used = 0, size;
    while (client->socket_fd >= 0) {
        const uint8_t *frame = input->bytes + used;
        switch (frame_peek(&size, frame, input->size - used, FRAME_MAX_BODY)) {
        case FRAME_PARTIAL:
            consume(input, used);
            return;
        case FRAME_BAD_LENGTH:
            lose_to_garbage(client);
            return;
        case FRAME_WHOLE:
            used += FRAME_HEADER_SIZE + size;
            receive_frame(client, frame + FRAME_HEADER_SIZE, size);
        }
    }
}

/* Reads until the socket is empty, but at most 8 times, so that deadlines are still checked. */
static void read_input(isokex *client)
{
    struct frame_buffer *input = &client->input;
    for (int round = 0; round < 8 && client->socket_fd >= 0; round++) {
        ssize_t size = recv(client->socket_fd, input->bytes + input->size,
                            sizeof input->bytes - input->size, 0);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (size <= 0) {
            lose(client, ISOKEX_DISCONNECTED, "the daemon closed the connection; see its log");
            return;
        }
        input->size += (size_t)size;
        receive_frames(client);
    }
}

/* If watches alone fill the daemon's limit on requests, no answer will ever make room. Calls are
 * then sent one at a time, and the daemon serves or refuses each. */
static isokex_call *next_to_send(const isokex *client)
{
    size_t counted = client->in_flight + (client->watches_are_extra ? 0 : client->watch_count);
    bool room = client->greeted && (counted < client->max_in_flight || client->in_flight == 0);
    return room ? TAILQ_FIRST(&client->queue) : NULL;
}

bool connection_can_send(const isokex *client)
{
    return !client->blocked && (client->output.size > 0 || next_to_send(client));
}

static void fill_output(isokex *client)
{
    struct frame_buffer *output = &client->output;
    isokex_call *call;
    while ((call = next_to_send(client)) &&
           call->frame_size <= sizeof output->bytes - output->size) {
        /* The daemon would close the connection, which would fail every other call. */
        size_t body_size = call->frame_size - FRAME_HEADER_SIZE;
        if (body_size > client->max_frame && !call->detached) {
            call_fail(call, ISOKEX_LIMIT,
                      "the request has %zu bytes, and the daemon takes at most %zu; raise "
                      "max-frame in its config",
                      body_size, client->max_frame);
            continue;
        }
        memcpy(output->bytes + output->size, call->frame, call->frame_size);
        output->size += call->frame_size;
        client->in_flight++;
        call_set_state(call, CALL_SENT);
    }
}

static void write_output(isokex *client)
{
    struct frame_buffer *output = &client->output;
    bool was_blocked = client->blocked;
    client->blocked = false;
    while (connection_can_send(client)) {
        fill_output(client);
        ssize_t size = send(client->socket_fd, output->bytes, output->size, MSG_NOSIGNAL);
        if (size >= 0) {
            consume(output, (size_t)size);
        } else if (errno == EAGAIN) {
            client->blocked = true;
        } else if (errno != EINTR) {
            read_input(client); /* The daemon may have sent an error before it closed. */
            if (client->socket_fd >= 0)
                lose(client, ISOKEX_DISCONNECTED, "the daemon stopped reading; see its log");
            return;
        }
    }
    if (client->blocked != was_blocked)
        listen_for(client, EPOLL_CTL_MOD);
}

void connection_run(isokex *client)
{
    read_input(client);
    if (client->socket_fd < 0 && !TAILQ_EMPTY(&client->queue) && clock_now_ms() >= client->retry_at)
        open_connection(client);
    write_output(client);
}
