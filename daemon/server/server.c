#include "daemon/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/server/connection.h"
#include "daemon/trust/policy.h"
#include "daemon/util/log.h"

#define ACCEPT_TURN_NS (UINT64_C(2) * TURN_NS)
#define CHECK_MS 500

/* So many new clients between two checks, with a backlog that never emptied, make a storm. During a
 * storm the backlog is kept short. */
#define STORM_CLIENTS 1024
#define STORM_BACKLOG 64

/* This fraction of max-connections is kept for the owner, and as much again for users who have few
 * connections. */
#define RESERVE_DIVISOR 16

static void turn_away(struct server *server, int client, const struct error *error)
{
    server->metrics->connections_refused++;
    log_warning("refused a client: %s", error->text);
    connection_refuse(client, error);
}

static bool has_room(const struct server *server, const struct credentials *caller,
                     struct error *error)
{
    size_t held = users_connection_count(&server->users, caller->uid);
    size_t reserve = caller->is_owner ? 0 : server->max_connections / RESERVE_DIVISOR;
    size_t taken = server->connection_count + reserve;
    size_t left = taken < server->max_connections ? server->max_connections - taken : 0;

    if (left > reserve || left > held)
        return policy_admit_quota(server->host, caller, "connections", held,
                                  server->host->config->max_connections_per_user, error);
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

static void close_spare_descriptor(struct server *server)
{
    if (server->spare_descriptor >= 0)
        close(server->spare_descriptor);
    server->spare_descriptor = -1;
}

static void renew_spare_descriptor(struct server *server)
{
    close_spare_descriptor(server);
    server->spare_descriptor = fcntl(server->acceptor.socket, F_DUPFD_CLOEXEC, 0);
}

/* Gives up the spare descriptor for a moment, to tell a client why it cannot stay. */
static bool refuse_without_descriptors(struct server *server)
{
    struct error error;

    close_spare_descriptor(server);
    int client = acceptor_take(&server->acceptor, NULL);
    if (client >= 0) {
        error_set(&error, ERROR_CODE(BUSY),
                  "the daemon is out of file descriptors; raise its limit on open files");
        turn_away(server, client, &error);
    }
    renew_spare_descriptor(server);
    return client >= 0 || client == -EAGAIN;
}

static bool left_without_a_word(int client)
{
    char byte;

    return recv(client, &byte, 1, MSG_PEEK) == 0;
}

/* A client's uid is known only once it is accepted, so all new clients share one turn in each pass
 * of the loop. */
static void accept_clients(struct server *server)
{
    uint64_t end_ns = uv_hrtime() + ACCEPT_TURN_NS;

    server->client_waits = false;
    do {
        int client = acceptor_take(&server->acceptor, NULL);

        if (client < 0) {
            server->backlog_emptied = true;
            if ((client != -EMFILE && client != -ENFILE) || !refuse_without_descriptors(server))
                acceptor_failed(&server->acceptor, client);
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

static void complain_of_accepting(const char *cause)
{
    log_warning("cannot accept a client: %s", cause);
}

static void on_client(struct acceptor *acceptor)
{
    struct server *server = container_of(acceptor, struct server, acceptor);

    server->client_waits = true;
    uv_idle_start(&server->idle, on_idle);
}

/* Shortens the backlog in a storm. A long one would make each client wait behind thousands. */
static void fit_backlog(struct server *server)
{
    bool storm = server->accepted >= STORM_CLIENTS && (server->storm || !server->backlog_emptied);

    if (storm != server->storm)
        (void)listen(server->acceptor.socket, storm ? STORM_BACKLOG : SOMAXCONN);
    if (storm && !server->storm)
        log_warning("clients connect faster than the daemon can accept them");
    server->storm = storm;
    server->accepted = 0;
    server->backlog_emptied = false;
}

static void keep_path(struct server *server)
{
    if (socket_file_is_in_place(server->socket_file))
        return;
    /* A new socket may take over the descriptor, so first accept the clients of the old one. */
    accept_clients(server);
    acceptor_stop(&server->acceptor);
    if (socket_file_restore(server->socket_file))
        renew_spare_descriptor(server);
    acceptor_resume(&server->acceptor);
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

bool server_start(struct server *server, struct error *error)
{
    uv_loop_t *loop = server->host->loop;

    server->max_connections = connection_limit(server->host->config->max_connections);
    server->acceptor =
        (struct acceptor){server->socket_file->socket, complain_of_accepting, .ready = on_client};
    int status = acceptor_open(&server->acceptor, loop);
    if (status != 0)
        return FAIL(error, 0, "cannot watch the socket: %s", uv_strerror(status));
    server->spare_descriptor = -1;
    renew_spare_descriptor(server);
    uv_idle_init(loop, &server->idle);
    uv_timer_init(loop, &server->check);
    server->idle.data = server->check.data = server;
    uv_timer_start(&server->check, on_check, CHECK_MS, CHECK_MS);
    return true;
}

void server_stop(struct server *server)
{
    if (!server->check.data)
        return;
    list_for_each_entry(struct connection, connection, &server->connections, link)
        connection_dismiss(connection);
    users_free(&server->users);
    close_spare_descriptor(server);
    acceptor_close(&server->acceptor, NULL);
    uv_close((uv_handle_t *)&server->check, NULL);
    uv_close((uv_handle_t *)&server->idle, NULL);
}
