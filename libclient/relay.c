/* A whole handshake over the caller's descriptors. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libclient/internal.h"

/* Leaves room in a frame for the rest of the request. */
#define MAX_MESSAGE (FRAME_MAX_BODY / 2)

/* What a daemon's link port sends first. Every handshake message is longer. */
#define LINK_CHALLENGE_SIZE 32

struct relay {
    isokex_call *call;
    int read_fd, write_fd;
    uint64_t deadline;
    uint8_t frame[FRAME_HEADER_SIZE + MAX_MESSAGE];
};

/* No step may block once poll() has spoken, even on a blocking descriptor. */
static ssize_t move_some(int fd, short direction, uint8_t *bytes, size_t size)
{
    if (direction == POLLIN)
        return read(fd, bytes, size);
    ssize_t moved = send(fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (moved < 0 && errno == ENOTSOCK)
        return write(fd, bytes, size < PIPE_BUF ? size : PIPE_BUF);
    return moved;
}

static bool move_all(struct relay *relay, short direction, uint8_t *bytes, size_t size)
{
    struct pollfd end = {direction == POLLIN ? relay->read_fd : relay->write_fd, direction, 0};
    while (size > 0) {
        int ready = poll(&end, 1, poll_timeout(relay->deadline));
        if (ready == 0) {
            call_fail(relay->call, ISOKEX_TIMEOUT, "the other side did not answer in time");
            return false;
        }
        ssize_t moved = ready < 0 ? -1 : move_some(end.fd, direction, bytes, size);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
        } else if (moved == 0 || errno == ECONNRESET || errno == EPIPE) {
            call_fail(relay->call, ISOKEX_TRANSPORT,
                      "the other side hung up during the handshake, and only it knows why; check "
                      "that each has the other's card, and the same service, context and flow");
            return false;
        } else if (errno != EINTR && errno != EAGAIN) {
            call_fail(relay->call, ISOKEX_TRANSPORT, "cannot carry the handshake: %s",
                      strerror(errno));
            return false;
        }
    }
    return true;
}

/* Returns the size of the message, which follows its header in relay->frame, or 0. */
static size_t receive_message(struct relay *relay)
{
    size_t size;
    if (!move_all(relay, POLLIN, relay->frame, FRAME_HEADER_SIZE))
        return 0;
    if (frame_peek(&size, relay->frame, FRAME_HEADER_SIZE, MAX_MESSAGE) == FRAME_BAD_LENGTH) {
        call_fail(relay->call, ISOKEX_HANDSHAKE_FAILED,
                  "the other side announced a message of %zu bytes, so it does not speak isokex",
                  size);
        return 0;
    }
    if (!move_all(relay, POLLIN, relay->frame + FRAME_HEADER_SIZE, size))
        return 0;
    if (size == LINK_CHALLENGE_SIZE) {
        call_fail(relay->call, ISOKEX_HANDSHAKE_FAILED,
                  "the other side seems to be a daemon's link port, which is only for daemons; "
                  "connect to the program that responds, or use a key by id");
        return 0;
    }
    uint64_t now = now_ms();
    relay->call->timeout_ms = now < relay->deadline ? (uint32_t)(relay->deadline - now) : 1;
    return size;
}

static bool send_message(struct relay *relay, const struct isokex_bytes *message)
{
    if (message->size > MAX_MESSAGE) {
        call_fail(relay->call, ISOKEX_PROTOCOL, "the daemon's message is too long to carry");
        return false;
    }
    frame_put_header(relay->frame, message->size);
    memcpy(relay->frame + FRAME_HEADER_SIZE, message->data, message->size);
    return move_all(relay, POLLOUT, relay->frame, FRAME_HEADER_SIZE + message->size);
}

static void carry(struct relay *relay)
{
    isokex_call *call = relay->call;
    while (isokex_wait(call) == ISOKEX_OK) {
        const struct isokex_bytes *message = isokex_result_message(call);
        if ((message && !send_message(relay, message)) || isokex_result_key(call))
            return;
        size_t size = receive_message(relay);
        if (size == 0)
            return;
        isokex_advance(call, relay->frame + FRAME_HEADER_SIZE, size);
    }
}

static struct relay *relay_new(isokex_call *call, int read_fd, int write_fd)
{
    if (!call || !call->client)
        return NULL;
    if (read_fd < 0 || write_fd < 0) {
        call_fail(call, ISOKEX_TRANSPORT, "cannot carry the handshake: %s", strerror(EBADF));
        return NULL;
    }
    struct relay *relay = malloc(sizeof *relay);
    if (!relay) {
        call_fail(call, ISOKEX_NO_MEMORY, "%s", isokex_error(NULL));
        return NULL;
    }
    relay->call = call;
    relay->read_fd = read_fd;
    relay->write_fd = write_fd;
    relay->deadline = now_ms() + (call->timeout_ms ? call->timeout_ms : call->client->timeout_ms);
    return relay;
}

static enum isokex_code finish(isokex_call *call, struct relay *relay)
{
    if (relay)
        carry(relay);
    free(relay);
    /* A failure to carry replaces the last step, even one with a key. */
    return isokex_wait(call);
}

enum isokex_code isokex_relay(isokex_call *call, int read_fd, int write_fd)
{
    return finish(call, relay_new(call, read_fd, write_fd));
}

isokex_call *isokex_handshake(isokex *client, enum isokex_role role, int read_fd, int write_fd,
                              const char *peer, const struct isokex_options *options)
{
    isokex_call *call = role == ISOKEX_INITIATOR
                            ? isokex_initiate(client, peer, options)
                            : call_with_options(client, ISOKEX__RESPONSE__BODY_STEP, &options);
    struct relay *relay = relay_new(call, read_fd, write_fd);
    if (relay && role != ISOKEX_INITIATOR && !call->ready) {
        size_t size = receive_message(relay);
        if (size > 0)
            submit_respond(call, peer, relay->frame + FRAME_HEADER_SIZE, size, options);
    }
    finish(call, relay);
    return call;
}
