#include "daemon/server/request.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/server/connection.h"
#include "daemon/trust/policy.h"

struct request {
    struct connection *connection;
    struct list link;
    struct table_node by_id; /* In connection->deferred, once `cancel` is set. */
    uint64_t id;
    bool is_stream;
    void (*cancel)(void *owner);
    void *owner;
};

static struct request *find(const struct connection *connection, uint64_t id)
{
    return TABLE_FIND(&connection->deferred, struct request, by_id, id, &id, sizeof id);
}

bool request_may_wait(const struct request *request, struct error *error)
{
    const struct connection *connection = request->connection;
    uint32_t most = connection->server->host->config->max_requests;

    return connection->request_count - connection->stream_count <= most ||
           FAIL(error, ERROR_CODE(BUSY),
                "this connection already has %u requests in flight; wait for an answer, or "
                "raise max-requests",
                most);
}

static bool dispatch(struct request *request, const Isokex__Request *message, struct error *error)
{
    const struct connection *connection = request->connection;
    const struct server *server = connection->server;
    size_t body = message->body_case;

    if (body >= server->routes->count || !server->routes->by_body[body].handler)
        return FAIL(error, ERROR_CODE(UNSUPPORTED),
                    "the request is empty, or newer than isokexd %s", ISOKEX_BUILD_VERSION);

    const struct route *route = &server->routes->by_body[body];
    if (!route->immediate && !request_may_wait(request, error))
        return false;
    if (route->owner_action &&
        !policy_admit_owner(server->host, &connection->caller, route->owner_action, error))
        return false;
    return route->handler(
        &(struct incoming){server->api, request, &connection->caller, message, error});
}

void request_begin(struct connection *connection, const Isokex__Request *message)
{
    struct error error;

    connection->server->metrics->requests++;
    /* An answer under such an id could not be told from another, so the connection ends. */
    if (message->id == 0 ||
        (message->id <= connection->highest_id && find(connection, message->id))) {
        error_set(&error, ERROR_CODE(INVALID),
                  "a request's id must not be 0 or that of another in flight, and this is %" PRIu64,
                  message->id);
        connection_send_error(connection, 0, &error);
        return;
    }
    if (message->id > connection->highest_id)
        connection->highest_id = message->id;

    struct request *request = malloc(sizeof *request);
    if (!request) {
        error_no_memory(&error);
        connection_send_error(connection, message->id, &error);
        return;
    }
    *request = (struct request){.connection = connection, .id = message->id};
    list_append(&connection->requests, &request->link);
    connection->request_count++;

    if (!dispatch(request, message, &error))
        request_refuse(request, &error);
}

const struct credentials *request_caller(const struct request *request)
{
    return &request->connection->caller;
}

void **request_connection_state(const struct request *request)
{
    return &request->connection->handlers_state;
}

void request_defer(struct request *request, void (*cancel)(void *owner), void *owner)
{
    struct table *table = &request->connection->deferred;

    if (!request->cancel)
        table_insert(table, &request->by_id, table_hash(&request->id, sizeof request->id));
    request->cancel = cancel;
    request->owner = owner;
}

void *request_find_owner(const struct request *asker, uint64_t id, void (*cancel)(void *owner))
{
    const struct request *request = find(asker->connection, id);

    return request && request->cancel == cancel ? request->owner : NULL;
}

void request_end(struct request *request)
{
    struct connection *connection = request->connection;

    list_remove(&request->link);
    if (request->cancel)
        table_remove(&connection->deferred, &request->by_id);
    connection->request_count--;
    connection->stream_count -= request->is_stream;
    free(request);
    server_schedule(connection->server, connection);
}

static void send_response(struct request *request, Isokex__Response *response)
{
    struct error error;

    response->id = request->id;
    if (connection_send(request->connection, response))
        return;
    error_set(&error, ERROR_CODE(LIMIT), "the answer is too long for a frame");
    connection_send_error(request->connection, request->id, &error);
}

void request_emit(struct request *request, Isokex__Response *response)
{
    request->connection->stream_count += !request->is_stream;
    request->is_stream = true;
    send_response(request, response);
}

bool request_reply(struct request *request, Isokex__Response *response)
{
    send_response(request, response);
    request_end(request);
    return true;
}

bool request_done(struct request *request)
{
    return request_reply(request, RESPONSE(DONE, done, EMPTY_MESSAGE));
}

void request_refuse(struct request *request, const struct error *error)
{
    struct metrics *metrics = request->connection->server->metrics;

    metrics->busy += error->code == ERROR_CODE(BUSY);
    metrics->denials += error->code == ERROR_CODE(DENIED);
    connection_send_error(request->connection, request->id, error);
    request_end(request);
}

void requests_cancel(struct connection *connection, const struct error *error)
{
    struct list *node;

    /* One at a time from the front, since a `cancel` may end other requests. */
    while ((node = list_pop(&connection->requests))) {
        struct request *request = container_of(node, struct request, link);

        request->cancel(request->owner);
        if (error)
            connection_send_error(connection, request->id, error);
        request_end(request);
    }
}
