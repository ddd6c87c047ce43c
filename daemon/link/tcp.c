#include "daemon/link/tcp.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/address.h"

/* How long one of a name's addresses may keep the next from being tried. */
#define ATTEMPT_MS 1000

/* libuv would read 32 full buffers from one connection before it turned to the next. */
#define FULL_READS_PER_TURN 4

/* It is freed once the mesh has closed it and libuv has finished with each handle and request. */
struct socket {
    struct tcp *tcp;
    struct link *link; /* NULL once closed. */
    unsigned references, full_reads;
    uv_tcp_t *stream; /* Each attempt to connect needs one of its own. */
    struct dial *dial;
};

struct dial {
    struct address target;
    uv_getaddrinfo_t lookup;
    uv_timer_t timer;
    const struct addrinfo *next;
    char attempted[ADDRESS_TEXT_BYTES];
};

static void release(struct socket *socket)
{
    if (--socket->references)
        return;
    if (socket->dial)
        uv_freeaddrinfo(socket->dial->lookup.addrinfo);
    free(socket->dial);
    free(socket);
}

static void on_timer_closed(uv_handle_t *handle)
{
    release(handle->data);
}

static void on_stream_closed(uv_handle_t *handle)
{
    release(handle->data);
    free(handle);
}

static void close_stream(struct socket *socket)
{
    if (socket->stream)
        uv_close((uv_handle_t *)socket->stream, on_stream_closed);
    socket->stream = NULL;
}

void tcp_close(struct socket *socket)
{
    socket->link = NULL;
    close_stream(socket);
    if (socket->dial) {
        if (socket->dial->lookup.data)
            (void)uv_cancel((uv_req_t *)&socket->dial->lookup); /* Too late once it has begun. */
        uv_close((uv_handle_t *)&socket->dial->timer, on_timer_closed);
    }
    release(socket);
}

static struct socket *new_socket(struct tcp *tcp, struct link *link)
{
    struct socket *socket = malloc(sizeof *socket);

    if (socket)
        *socket = (struct socket){.tcp = tcp, .link = link, .references = 1};
    return socket;
}

static int open_stream(struct socket *socket)
{
    uv_tcp_t *stream = malloc(sizeof *stream);
    int status = stream ? uv_tcp_init(socket->tcp->loop, stream) : UV_ENOMEM;

    if (status < 0) {
        free(stream);
        return status;
    }
    stream->data = socket;
    socket->stream = stream;
    socket->references++;
    return uv_tcp_nodelay(stream, 1);
}

static void lose(struct socket *socket, Isokex__PingReply__Stage stage, const char *reason)
{
    socket->tcp->wake(socket->tcp);
    link_lost(socket->link, stage, reason);
}

/* ---- Reading and writing ---- */

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct socket *socket = handle->data;
    struct tcp *tcp = socket->tcp;

    (void)suggested;
    /* An empty buffer ends the connection's turn, with UV_ENOBUFS. */
    *buffer = uv_buf_init(tcp->read_buffer,
                          socket->full_reads < FULL_READS_PER_TURN ? sizeof tcp->read_buffer : 0);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct socket *socket = stream->data;

    socket->full_reads = size == sizeof socket->tcp->read_buffer ? socket->full_reads + 1 : 0;
    if (size < 0 && size != UV_ENOBUFS) {
        lose(socket, ISOKEX__PING_REPLY__STAGE__CONNECT,
             size == UV_EOF ? "the other end hung up" : uv_strerror((int)size));
    } else if (size > 0) {
        socket->tcp->wake(socket->tcp);
        link_receive(socket->link, (const uint8_t *)buffer->base, (size_t)size);
    }
}

/* A failed write may not call back into the mesh. So it shuts the socket down, and the next read
 * reports the loss. */
static void sever(uv_stream_t *stream)
{
    uv_os_fd_t descriptor;

    if (uv_fileno((uv_handle_t *)stream, &descriptor) == 0)
        (void)shutdown(descriptor, SHUT_RDWR);
}

static void on_written(uv_write_t *request, int status)
{
    if (status < 0)
        sever(request->handle);
    free(request);
}

static int write_later(uv_stream_t *stream, const uint8_t *bytes, size_t size)
{
    uv_write_t *request = malloc(sizeof *request + size);

    if (!request)
        return UV_ENOMEM;

    uv_buf_t buffer = uv_buf_init(memcpy(request + 1, bytes, size), (unsigned)size);
    int status = uv_write(request, stream, &buffer, 1, on_written);
    if (status < 0)
        free(request);
    return status;
}

size_t tcp_write(struct socket *socket, const uint8_t *bytes, size_t size)
{
    uv_stream_t *stream = (uv_stream_t *)socket->stream;
    uv_buf_t buffer = uv_buf_init((char *)bytes, (unsigned)size);
    int written = uv_try_write(stream, &buffer, 1);

    if (written == UV_EAGAIN)
        written = 0;
    if (written < 0 || ((size_t)written < size &&
                        write_later(stream, bytes + written, size - (size_t)written) < 0))
        sever(stream);
    return uv_stream_get_write_queue_size(stream);
}

void tcp_adopt(struct tcp *tcp, int descriptor, const uint8_t source[LINK_SOURCE_BYTES])
{
    struct socket *socket = new_socket(tcp, NULL);
    struct sockaddr_in6 far = {0};
    char address[ADDRESS_TEXT_BYTES] = "an unknown address"; /* After a reset. */

    if (getpeername(descriptor, (struct sockaddr *)&far, &(socklen_t){sizeof far}) == 0)
        address_format(address, sizeof address, (struct sockaddr *)&far);
    if (!socket || open_stream(socket) < 0 || uv_tcp_open(socket->stream, descriptor) < 0)
        close(descriptor);
    else if (uv_read_start((uv_stream_t *)socket->stream, lend_buffer, on_read) == 0)
        socket->link = strangers_accept(tcp->mesh, socket, source, address);
    if (socket && !socket->link)
        tcp_close(socket);
    tcp->wake(tcp);
}

/* ---- Dialling ---- */

static void try_next(struct socket *socket, int last_status);

static void on_attempt_timeout(uv_timer_t *timer)
{
    try_next(timer->data, UV_ETIMEDOUT);
}

static void on_connect(uv_connect_t *request, int status)
{
    uv_stream_t *stream = request->handle;
    struct socket *socket = stream->data;

    free(request);
    if (stream != (uv_stream_t *)socket->stream)
        return; /* This attempt was given up. */
    uv_timer_stop(&socket->dial->timer);
    if (status == 0)
        status = uv_read_start(stream, lend_buffer, on_read);
    if (status == 0)
        link_connected(socket->link, socket->dial->attempted);
    else
        try_next(socket, status);
}

static int attempt(struct socket *socket, const struct sockaddr *address)
{
    uv_connect_t *request = malloc(sizeof *request);
    int status = request ? open_stream(socket) : UV_ENOMEM;

    address_format(socket->dial->attempted, sizeof socket->dial->attempted, address);
    if (status == 0)
        status = uv_tcp_connect(request, socket->stream, address, on_connect);
    if (status != 0)
        free(request);
    return status;
}

static void try_next(struct socket *socket, int last_status)
{
    struct dial *dial = socket->dial;
    struct error error;

    while (dial->next) {
        const struct sockaddr *address = dial->next->ai_addr;

        dial->next = dial->next->ai_next;
        close_stream(socket);
        last_status = attempt(socket, address);
        if (last_status == 0) {
            if (dial->next)
                uv_timer_start(&dial->timer, on_attempt_timeout, ATTEMPT_MS, 0);
            return;
        }
    }
    error_set(&error, 0, "cannot connect to %s (%s); check that isokexd runs there with --listen",
              dial->attempted, uv_strerror(last_status));
    lose(socket, ISOKEX__PING_REPLY__STAGE__CONNECT, error.text);
}

static void on_resolved(uv_getaddrinfo_t *lookup, int status, struct addrinfo *addresses)
{
    struct socket *socket = lookup->data;
    struct error error;

    lookup->data = NULL;
    if (socket->link && status < 0) {
        error_set(&error, 0, "cannot resolve %s (%s); check the address on its card",
                  socket->dial->target.host, uv_strerror(status));
        lose(socket, ISOKEX__PING_REPLY__STAGE__DNS, error.text);
    } else if (socket->link) {
        socket->dial->next = addresses;
        try_next(socket, UV_EAI_NODATA);
    }
    release(socket);
}

/* A numeric address needs no thread, so it never waits behind a slow resolver. */
static int resolve(struct socket *socket)
{
    struct dial *dial = socket->dial;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                             .ai_flags = AI_NUMERICSERV | AI_NUMERICHOST};
    char port[8];

    snprintf(port, sizeof port, "%u", dial->target.port);
    if (uv_getaddrinfo(socket->tcp->loop, &dial->lookup, NULL, dial->target.host, port, &hints) ==
        0) {
        dial->next = dial->lookup.addrinfo;
        return uv_timer_start(&dial->timer, on_attempt_timeout, 0, 0);
    }

    hints.ai_flags = AI_NUMERICSERV;
    int status = uv_getaddrinfo(socket->tcp->loop, &dial->lookup, on_resolved, dial->target.host,
                                port, &hints);
    if (status == 0) {
        dial->lookup.data = socket;
        socket->references++;
    }
    return status;
}

struct socket *tcp_dial(struct tcp *tcp, struct link *link, const char *text, struct error *error)
{
    struct socket *socket = new_socket(tcp, link);
    struct dial *dial = socket ? calloc(1, sizeof *dial) : NULL;

    if (!dial) {
        free(socket);
        error_set(error, 0, "out of memory");
        return NULL;
    }
    socket->dial = dial;
    uv_timer_init(tcp->loop, &dial->timer);
    dial->timer.data = socket;
    socket->references++;

    const char *problem = address_parse(&dial->target, text);
    int status = problem ? 0 : resolve(socket);
    if (!problem && status == 0)
        return socket;
    error_set(error, 0, "cannot dial %s: %s", text, problem ? problem : uv_strerror(status));
    tcp_close(socket);
    return NULL;
}
