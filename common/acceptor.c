#include "common/acceptor.h"

#include <errno.h>

#include "common/list.h"

#define PAUSE_MS 100

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct acceptor *acceptor = container_of(poll, struct acceptor, poll);

    (void)events;
    if (status == 0)
        acceptor->ready(acceptor);
    else
        acceptor_failed(acceptor, status);
}

void acceptor_resume(struct acceptor *acceptor)
{
    uv_poll_start(&acceptor->poll, UV_READABLE, on_poll);
}

void acceptor_stop(struct acceptor *acceptor)
{
    uv_poll_stop(&acceptor->poll);
}

int acceptor_open(struct acceptor *acceptor, uv_loop_t *loop)
{
    int status = uv_poll_init(loop, &acceptor->poll, acceptor->socket);

    if (status == 0) {
        uv_timer_init(loop, &acceptor->pause);
        acceptor_resume(acceptor);
    }
    return status;
}

int acceptor_take(const struct acceptor *acceptor, struct sockaddr_in6 *from)
{
    socklen_t size = sizeof *from;
    int descriptor = accept4(acceptor->socket, (struct sockaddr *)from, from ? &size : NULL,
                             SOCK_NONBLOCK | SOCK_CLOEXEC);

    return descriptor < 0 ? -errno : descriptor;
}

static void on_pause_over(uv_timer_t *timer)
{
    acceptor_resume(container_of(timer, struct acceptor, pause));
}

void acceptor_failed(struct acceptor *acceptor, int status)
{
    if (status == -EAGAIN || status == -EINTR || status == -ECONNABORTED)
        return;
    acceptor->complain(uv_strerror(status));
    acceptor_stop(acceptor);
    uv_timer_start(&acceptor->pause, on_pause_over, PAUSE_MS, 0);
}

static void on_pause_closed(uv_handle_t *handle)
{
    struct acceptor *acceptor = container_of(handle, struct acceptor, pause);

    if (acceptor->closed)
        acceptor->closed(acceptor);
}

static void on_poll_closed(uv_handle_t *handle)
{
    uv_close((uv_handle_t *)&container_of(handle, struct acceptor, poll)->pause, on_pause_closed);
}

void acceptor_close(struct acceptor *acceptor, void (*closed)(struct acceptor *acceptor))
{
    acceptor->closed = closed;
    uv_timer_stop(&acceptor->pause);
    uv_close((uv_handle_t *)&acceptor->poll, on_poll_closed);
}
