#include "cli/bench/far_wire.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"

bool far_wire_fail(struct far_wire *wire, const char *trouble)
{
    if (!wire->trouble)
        wire->trouble = trouble;
    return false;
}

static void append(struct far_wire *wire, const void *bytes, size_t size)
{
    if (size > wire->output_room - wire->output_size) {
        size_t room = 2 * (wire->output_size + size);
        uint8_t *output = realloc(wire->output, room);
        if (!output) {
            far_wire_fail(wire, "this host is out of memory");
            return;
        }
        wire->output = output;
        wire->output_room = room;
    }
    if (size > 0)
        memcpy(wire->output + wire->output_size, bytes, size);
    wire->output_size += size;
}

void far_wire_open(struct far_wire *wire, int fd, bool greeted)
{
    *wire = (struct far_wire){.fd = fd, .greeted = greeted};
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    append(wire, FAR_GREETING, FAR_GREETING_BYTES);
}

void far_wire_close(struct far_wire *wire)
{
    far_wire_flush(wire);
    /* Closing with input unread resets the connection, which can lose our last frame. */
    (void)recv(wire->fd, wire->input, sizeof wire->input, 0);
    close(wire->fd);
    free(wire->output);
}

static void append_header(struct far_wire *wire, enum far_type type, uint32_t id, size_t size)
{
    append(wire, &(uint32_t){htonl((uint32_t)size)}, 4);
    append(wire, &(uint8_t){(uint8_t)type}, 1);
    append(wire, &(uint32_t){htonl(id)}, 4);
}

void far_wire_queue(struct far_wire *wire, enum far_type type, uint32_t id,
                    struct isokex_bytes payload)
{
    append_header(wire, type, id, payload.size);
    append(wire, payload.data, payload.size);
}

void far_wire_queue_fields(struct far_wire *wire, enum far_type type, const char *const fields[],
                           size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(fields[i]) + 1;
    append_header(wire, type, 0, size);
    for (size_t i = 0; i < count; i++)
        append(wire, fields[i], strlen(fields[i]) + 1);
}

/* Takes the result of a send or a recv, and returns the bytes that it moved. */
static size_t bytes_moved(struct far_wire *wire, ssize_t result)
{
    if (result == 0 || (result < 0 && (errno == EPIPE || errno == ECONNRESET)))
        far_wire_fail(wire, "it closed the connection");
    else if (result < 0 && errno != EAGAIN && errno != EINTR)
        far_wire_fail(wire, "the network no longer reaches it");
    return result > 0 ? (size_t)result : 0;
}

void far_wire_flush(struct far_wire *wire)
{
    if (wire->output_size == 0 || wire->trouble)
        return;
    size_t sent = bytes_moved(wire, send(wire->fd, wire->output, wire->output_size, MSG_NOSIGNAL));
    wire->output_size -= sent;
    memmove(wire->output, wire->output + sent, wire->output_size);
}

void far_wire_receive(struct far_wire *wire)
{
    wire->input_end -= wire->input_start;
    memmove(wire->input, wire->input + wire->input_start, wire->input_end);
    wire->input_start = 0;
    size_t room = sizeof wire->input - wire->input_end;
    if (room > 0)
        wire->input_end +=
            bytes_moved(wire, recv(wire->fd, wire->input + wire->input_end, room, 0));
}

short far_wire_events(const struct far_wire *wire)
{
    return wire->output_size ? POLLIN | POLLOUT : POLLIN;
}

static bool pass_greeting(struct far_wire *wire)
{
    if (wire->greeted)
        return true;
    if (memcmp(wire->input, FAR_GREETING, earlier(wire->input_end, FAR_GREETING_BYTES)) != 0)
        return far_wire_fail(wire, FAR_GIBBERISH);
    wire->greeted = wire->input_end >= FAR_GREETING_BYTES;
    wire->input_start = wire->greeted ? FAR_GREETING_BYTES : 0;
    return wire->greeted;
}

static uint32_t number_at(const uint8_t *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return ntohl(number);
}

bool far_wire_next(struct far_wire *wire, struct far_frame *frame)
{
    if (!pass_greeting(wire) || wire->input_end - wire->input_start < FAR_HEADER_BYTES)
        return false;
    const uint8_t *header = wire->input + wire->input_start;
    size_t size = number_at(header);
    if (size > FAR_MAX_PAYLOAD)
        return far_wire_fail(wire, FAR_GIBBERISH);
    if (wire->input_end - wire->input_start < FAR_HEADER_BYTES + size)
        return false;
    *frame = (struct far_frame){
        (enum far_type)header[4], number_at(header + 5), {header + FAR_HEADER_BYTES, size}};
    wire->input_start += FAR_HEADER_BYTES + size;
    return true;
}

bool far_wire_await(struct far_wire *wire, struct far_frame *frame, uint64_t deadline_ms)
{
    while (!far_wire_next(wire, frame)) {
        if (wire->trouble || clock_now_ms() >= deadline_ms)
            return far_wire_fail(wire, FAR_SILENCE);
        poll(&(struct pollfd){wire->fd, far_wire_events(wire), 0}, 1, poll_timeout(deadline_ms));
        far_wire_flush(wire);
        far_wire_receive(wire);
    }
    return true;
}

bool far_frame_fields(const char *fields[], size_t count, const struct far_frame *frame,
                      enum far_type type)
{
    const uint8_t *cursor = frame->payload.data, *end = cursor + frame->payload.size;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *nul = memchr(cursor, '\0', (size_t)(end - cursor));
        if (!nul)
            return false;
        fields[i] = (const char *)cursor;
        cursor = nul + 1;
    }
    return frame->type == type;
}

void far_tag(uint8_t tag[FAR_TAG_BYTES], const struct isokex_key *key)
{
    static const uint8_t label[] = "isokex bench tag";
    crypto_generichash(tag, FAR_TAG_BYTES, label, sizeof label - 1, key->secret.data,
                       key->secret.size);
}
