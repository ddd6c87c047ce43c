/* Runs a whole handshake, carrying its messages between the daemon and the caller's descriptors. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "libclient/client.h"
#include "libclient/request.h"

/* Half a frame, so that the request which takes the message to the daemon fits in one. */
#define MAX_MESSAGE (FRAME_MAX_BODY / 2)

/* A daemon's link port starts by sending a challenge of this size. Every handshake message is
 * longer, so this size shows that the caller has connected to the wrong port. */
#define LINK_CHALLENGE_SIZE 32

struct client_relay {
    isokex_call *call;
    int read_fd, write_fd;
    uint64_t deadline;
    size_t size; /* Of the message that was last received, which follows its header in `frame`. */
    uint8_t frame[FRAME_HEADER_SIZE + MAX_MESSAGE];
};

/* Reads or writes once. Call it when poll() reports the descriptor ready: it then does not block,
 * even if the descriptor is a blocking one. */
static ssize_t move_some(int fd, short direction, uint8_t *bytes, size_t size)
{
    if (direction == POLLIN)
        return read(fd, bytes, size);
    ssize_t moved = send(fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (moved < 0 && errno == ENOTSOCK)
        return write(fd, bytes, size < PIPE_BUF ? size : PIPE_BUF);
    return moved;
}

static bool fail_transport(isokex_call *call, int error)
{
    return call_fail(call, ISOKEX_TRANSPORT, "cannot send or receive the handshake's messages: %s",
                     strerror(error));
}

/* This and the next two functions fail the call when they return false. */
static bool move_all(struct client_relay *relay, short direction, uint8_t *bytes, size_t size)
{
    struct pollfd end = {direction == POLLIN ? relay->read_fd : relay->write_fd, direction, 0};
    while (size > 0) {
        int ready = poll(&end, 1, poll_timeout(relay->deadline));
        if (ready == 0)
            return call_fail(relay->call, ISOKEX_TIMEOUT, "the other side did not answer in time");
        ssize_t moved = ready < 0 ? -1 : move_some(end.fd, direction, bytes, size);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
        } else if (moved == 0 || errno == ECONNRESET || errno == EPIPE) {
            return call_fail(
                relay->call, ISOKEX_TRANSPORT,
                "the other side hung up during the handshake, and only it knows why; check "
                "that each has the other's card, and the same service, context and flow");
        } else if (errno != EINTR && errno != EAGAIN) {
            return fail_transport(relay->call, errno);
        }
    }
    return true;
}

static bool receive_message(struct client_relay *relay)
{
    if (!move_all(relay, POLLIN, relay->frame, FRAME_HEADER_SIZE))
        return false;
    if (frame_peek(&relay->size, relay->frame, FRAME_HEADER_SIZE, MAX_MESSAGE) == FRAME_BAD_LENGTH)
        return call_fail(
            relay->call, ISOKEX_HANDSHAKE_FAILED,
            "the other side announced a message of %zu bytes, so it does not speak isokex",
            relay->size);
    if (!move_all(relay, POLLIN, relay->frame + FRAME_HEADER_SIZE, relay->size))
        return false;
    if (relay->size == LINK_CHALLENGE_SIZE)
        return call_fail(
            relay->call, ISOKEX_HANDSHAKE_FAILED,
            "the other side seems to be a daemon's link port, which is only for daemons; "
            "connect to the program that responds, or get a key with: isokex new PEER");
    /* The daemon's next step gets only the time that is left of the whole handshake's. */
    uint64_t now = clock_now_ms();
    relay->call->timeout_ms = now < relay->deadline ? (uint32_t)(relay->deadline - now) : 1;
    return true;
}

static bool send_message(struct client_relay *relay, const struct isokex_bytes *message)
{
    if (message->size > MAX_MESSAGE)
        return call_fail(relay->call, ISOKEX_PROTOCOL,
                         "the daemon's handshake message is too long");
    frame_put_header(relay->frame, message->size);
    memcpy(relay->frame + FRAME_HEADER_SIZE, message->data, message->size);
    return move_all(relay, POLLOUT, relay->frame, FRAME_HEADER_SIZE + message->size);
}

static void carry(struct client_relay *relay)
{
    isokex_call *call = relay->call;
    while (isokex_wait(call) == ISOKEX_OK) {
        const struct isokex_bytes *message = isokex_result_message(call);
        if ((message && !send_message(relay, message)) || isokex_result_key(call) ||
            !receive_message(relay))
            return;
        isokex_advance(call, relay->frame + FRAME_HEADER_SIZE, relay->size);
    }
}

static struct client_relay *relay_new(isokex_call *call, int read_fd, int write_fd)
{
    if (!call || !call->client)
        return NULL;
    if (read_fd < 0 || write_fd < 0) {
        fail_transport(call, EBADF);
        return NULL;
    }
    struct client_relay *relay = malloc(sizeof *relay);
    if (!relay) {
        call_fail(call, ISOKEX_NO_MEMORY, "%s", isokex_error(NULL));
        return NULL;
    }
    relay->call = call;
    relay->size = 0;
    relay->read_fd = read_fd;
    relay->write_fd = write_fd;
    relay->deadline =
        clock_now_ms() + (call->timeout_ms ? call->timeout_ms : call->client->timeout_ms);
    return relay;
}

static enum isokex_code finish(isokex_call *call, struct client_relay *relay)
{
    if (relay)
        carry(relay);
    free(relay);
    /* If a message could not be sent or received, that failure now becomes the call's result, even
     * when the last step gave a key. */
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
    struct client_relay *relay = relay_new(call, read_fd, write_fd);
    if (relay && role != ISOKEX_INITIATOR && !call->ready && receive_message(relay))
        submit_respond(call, peer, relay->frame + FRAME_HEADER_SIZE, relay->size, options);
    finish(call, relay);
    return call;
}
