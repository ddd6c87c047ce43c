#include "daemon/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/server/connection.h"
#include "daemon/trust/host.h"
#include "daemon/util/log.h"

#define ACCEPT_TURN_NS (UINT64_C(2) * TURN_NS)
#define PAUSE_MS 100
#define CHECK_MS 500

/* So many new clients between two checks may be a storm, during which the backlog is short. */
#define STORM_CLIENTS 1024
#define STORM_BACKLOG 64

/* This fraction of the places is kept for the owner, and as much again for users who have few. */
#define RESERVE_DIVISOR 16

static void turn_away(struct server *server, int client, const struct error *error)
{
    server->daemon->metrics.connections_refused++;
    log_warning("refused a client: %s", error->text);
    connection_refuse(client, error);
}

static bool has_room(const struct server *server, const struct credentials *caller,
                     struct error *error)
{
    size_t reserve = caller->is_owner ? 0 : server->max_connections / RESERVE_DIVISOR;
    size_t taken = server->connection_count + reserve;
    size_t left = taken < server->max_connections ? server->max_connections - taken : 0;

    if (left > reserve || left > users_connection_count(&server->users, caller->uid))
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
    return accept4(server->listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static void close_spare_descriptor(struct server *server)
{
    if (server->spare_descriptor >= 0)
        close(server->spare_descriptor);
    server->spare_descriptor = -1;
}

static void renew_spare_descriptor(struct server *server)
{
    close_spare_descriptor(server);
    server->spare_descriptor = fcntl(server->listener->socket, F_DUPFD_CLOEXEC, 0);
}

/* Gives up the spare descriptor for a moment, to tell a client why it cannot stay. */
static bool refuse_without_descriptors(struct server *server)
{
    struct error error;

    close_spare_descriptor(server);
    int client = accept_client(server);
    bool progress = client >= 0 || errno == EAGAIN;
    if (client >= 0) {
        error_set(&error, ERROR_CODE(BUSY),
                  "the daemon is out of file descriptors; raise its limit on open files");
        turn_away(server, client, &error);
    }
    renew_spare_descriptor(server);
    return progress;
}

static void on_client(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    struct server *server = timer->data;

    uv_poll_start(&server->poll, UV_READABLE, on_client);
}

/* The client is still waiting, so the loop would spin. */
static void pause_accepting(struct server *server, int status)
{
    log_warning("cannot accept a client: %s", uv_strerror(status));
    uv_poll_stop(&server->poll);
    uv_timer_start(&server->pause, on_pause_over, PAUSE_MS, 0);
}

static bool left_without_a_word(int client)
{
    char byte;

    return recv(client, &byte, 1, MSG_PEEK) == 0;
}

/* Who a client is shows only once it is accepted, so all newcomers share one turn in each pass. */
static void accept_clients(struct server *server)
{
    uint64_t end_ns = uv_hrtime() + ACCEPT_TURN_NS;

    server->client_waits = false;
    do {
        int client = accept_client(server), cause = errno;

        if (client < 0) {
            server->backlog_emptied = true;
            if (cause != EAGAIN && cause != EINTR && cause != ECONNABORTED &&
                !((cause == EMFILE || cause == ENFILE) && refuse_without_descriptors(server)))
                pause_accepting(server, -cause);
            return;
        }
        server->accepted++;
        if (left_without_a_word(client))
            close(client);
        else
            admit(server, client);
    } while (uv_hrtime() < end_ns);
}

/* One pass of the loop. Accepting comes last, so that clients who have left make room first. */
static void on_idle(uv_idle_t *idle)
{
    struct server *server = idle->data;

    users_serve(&server->users);
    if (server->client_waits)
        accept_clients(server);
    if (turns_empty(&server->users.waiting))
        uv_idle_stop(idle);
}

void server_schedule(struct server *server, struct connection *connection)
{
    users_schedule(&server->users, connection);
    if (!uv_is_active((uv_handle_t *)&server->idle))
        uv_idle_start(&server->idle, on_idle);
}

static void on_client(uv_poll_t *poll, int status, int events)
{
    struct server *server = poll->data;

    (void)events;
    if (status != 0) {
        pause_accepting(server, status);
        return;
    }
    server->client_waits = true;
    uv_idle_start(&server->idle, on_idle);
}

/* A backlog that never empties only makes each newcomer wait behind thousands of others. */
static void fit_backlog(struct server *server)
{
    bool storm = server->accepted >= STORM_CLIENTS && (server->storm || !server->backlog_emptied);

    if (storm != server->storm)
        (void)listen(server->listener->socket, storm ? STORM_BACKLOG : SOMAXCONN);
    if (storm && !server->storm)
        log_warning("clients connect faster than the daemon can accept them");
    server->storm = storm;
    server->accepted = 0;
    server->backlog_emptied = false;
}

static void keep_path(struct server *server)
{
    if (listener_is_in_place(server->listener))
        return;
    /* The socket behind the descriptor may change, so nothing may wait on the old one. */
    accept_clients(server);
    uv_poll_stop(&server->poll);
    if (listener_restore(server->listener))
        renew_spare_descriptor(server);
    uv_poll_start(&server->poll, UV_READABLE, on_client);
}

static void on_check(uv_timer_t *timer)
{
    fit_backlog(timer->data);
    keep_path(timer->data);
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

bool server_start(struct daemon *daemon, struct listener *listener, struct error *error)
{
    struct server *server = malloc(sizeof *server);

    if (!server)
        return error_no_memory(error);
    *server = (struct server){
        .daemon = daemon,
        .max_connections = connection_limit(daemon->config->max_connections),
        .listener = listener,
        .spare_descriptor = -1,
        .open_handles = 4,
    };
    int status = uv_poll_init(daemon->loop, &server->poll, listener->socket);
    if (status != 0) {
        free(server);
        return FAIL(error, 0, "cannot watch the socket: %s", uv_strerror(status));
    }
    renew_spare_descriptor(server);
    list_init(&server->connections);
    users_init(&server->users);
    uv_idle_init(daemon->loop, &server->idle);
    uv_timer_init(daemon->loop, &server->pause);
    uv_timer_init(daemon->loop, &server->check);
    server->poll.data = server->idle.data = server->pause.data = server->check.data = server;
    uv_timer_start(&server->check, on_check, CHECK_MS, CHECK_MS);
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
    users_free(&server->users);
    close_spare_descriptor(server);
    uv_close((uv_handle_t *)&server->check, on_closed);
    uv_close((uv_handle_t *)&server->poll, on_closed);
    uv_close((uv_handle_t *)&server->idle, on_closed);
    uv_close((uv_handle_t *)&server->pause, on_closed);
}
