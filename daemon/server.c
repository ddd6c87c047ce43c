#include "daemon/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/connection.h"
#include "daemon/host/host.h"
#include "daemon/outcome.h"
#include "daemon/util/log.h"

#define ACCEPTS_PER_TURN 64
#define PAUSE_MS 100

/* So that other users cannot lock the owner out, they leave this fraction of the places free. */
#define OWNER_RESERVE_DIVISOR 16

static void on_idle(uv_idle_t *idle)
{
    struct server *server = idle->data;
    struct list turn, *node;

    list_init(&turn);
    while ((node = list_pop(&server->waiting)))
        list_append(&turn, node);
    while ((node = list_pop(&turn)))
        connection_serve(container_of(node, struct connection, waiting));
    if (list_empty(&server->waiting))
        uv_idle_stop(idle);
}

void server_schedule(struct server *server, struct list *link)
{
    if (list_empty(link)) {
        list_append(&server->waiting, link);
        uv_idle_start(&server->idle, on_idle);
    }
}

static void turn_away(struct server *server, int client, const struct error *error)
{
    server->daemon->metrics.connections_refused++;
    log_warning("refused a client: %s", error->text);
    connection_refuse(client, error);
}

static bool has_room(const struct server *server, const struct credentials *caller,
                     struct error *error)
{
    size_t limit = server->max_connections;

    if (!caller->is_owner)
        limit -= limit / OWNER_RESERVE_DIVISOR;
    if (server->connection_count < limit)
        return true;
    return FAIL(error, ERROR_CODE(BUSY),
                "the daemon already has %zu connections; close some, or raise max-connections and "
                "its limit on open files",
                server->connection_count);
}

static void admit(struct server *server, int client)
{
    struct credentials caller = {0};
    struct error error;
    int status = credentials_read(&caller, client);

    if (status != 0)
        error_set(&error, ERROR_CODE(INTERNAL), "cannot learn who the client is: %s",
                  strerror(-status));
    else if (has_room(server, &caller, &error) && connection_open(server, client, &caller, &error))
        return;
    credentials_free(&caller);
    turn_away(server, client, &error);
}

static int accept_client(const struct server *server)
{
    return accept4(server->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

/* Gives up the spare descriptor for a moment, to tell a client why it cannot stay. */
static bool refuse_without_descriptors(struct server *server)
{
    struct error error;

    if (server->spare_descriptor >= 0)
        close(server->spare_descriptor);
    int client = accept_client(server);
    bool progress = client >= 0 || errno == EAGAIN;
    if (client >= 0) {
        error_set(&error, ERROR_CODE(BUSY),
                  "the daemon is out of file descriptors; raise its limit on open files");
        turn_away(server, client, &error);
    }
    server->spare_descriptor = fcntl(server->socket, F_DUPFD_CLOEXEC, 0);
    return progress;
}

static void on_client(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    struct server *server = timer->data;

    uv_poll_start(&server->poll, UV_READABLE, on_client);
}

static void on_client(uv_poll_t *poll, int status, int events)
{
    struct server *server = poll->data;

    (void)events;
    for (int i = 0; status == 0 && i < ACCEPTS_PER_TURN; i++) {
        int client = accept_client(server), cause = errno;

        if (client >= 0)
            admit(server, client);
        else if (cause == EAGAIN || cause == EINTR || cause == ECONNABORTED ||
                 ((cause == EMFILE || cause == ENFILE) && refuse_without_descriptors(server)))
            return;
        else
            status = -cause;
    }
    if (status != 0) {
        /* The client is still waiting, so the loop would spin. */
        log_warning("cannot accept a client: %s", uv_strerror(status));
        uv_poll_stop(poll);
        uv_timer_start(&server->pause, on_pause_over, PAUSE_MS, 0);
    }
}

/* Half of the descriptors are left for links and files. */
static size_t connection_limit(size_t configured)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur / 2 >= configured)
        return configured;
    log_warning("serving at most %zu connections, not %zu: the limit on open files is %zu",
                (size_t)files.rlim_cur / 2, configured, (size_t)files.rlim_cur);
    return files.rlim_cur / 2;
}

bool server_start(struct daemon *daemon, int socket, struct error *error)
{
    struct server *server = malloc(sizeof *server);

    if (!server)
        return error_no_memory(error);
    *server = (struct server){
        .daemon = daemon,
        .max_connections = connection_limit(daemon->config->max_connections),
        .socket = socket,
        .open_handles = 3,
    };
    int status = uv_poll_init(daemon->loop, &server->poll, socket);
    if (status != 0) {
        free(server);
        return FAIL(error, 0, "cannot watch the socket: %s", uv_strerror(status));
    }
    server->spare_descriptor = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    list_init(&server->connections);
    list_init(&server->waiting);
    uv_idle_init(daemon->loop, &server->idle);
    uv_timer_init(daemon->loop, &server->pause);
    server->poll.data = server->idle.data = server->pause.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_client);
    daemon->server = server;
    return true;
}

static void on_closed(uv_handle_t *handle)
{
    struct server *server = handle->data;

    if (--server->open_handles == 0)
        free(server);
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    list_for_each(node, &server->connections)
        connection_dismiss(container_of(node, struct connection, link));
    if (server->spare_descriptor >= 0)
        close(server->spare_descriptor);
    uv_close((uv_handle_t *)&server->poll, on_closed);
    uv_close((uv_handle_t *)&server->idle, on_closed);
    uv_close((uv_handle_t *)&server->pause, on_closed);
}
