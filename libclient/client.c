/* Opening and closing a client, checking its deadlines, and the two ways to drive it: from the
 * caller's event loop, or by blocking in isokex_wait(). */
#include "libclient/client.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/clock.h"
#include "libclient/connection.h"

#define DEFAULT_TIMEOUT_MS 120000
#define DEFAULT_PATIENCE_MS 5000

/* poll()'s timeout stands still while the machine is suspended. So while a watch is open, we wake
 * this often to see whether its key has expired. */
#define KEY_CHECK_MS 1000

isokex *isokex_open(const char *socket_path)
{
    isokex *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->timeout_ms = DEFAULT_TIMEOUT_MS;
    client->patience_ms = DEFAULT_PATIENCE_MS;
    client->socket_fd = -1;
    client->last_id = HELLO_ID;
    client->next_deadline = NEVER;
    TAILQ_INIT(&client->all);
    TAILQ_INIT(&client->queue);
    TAILQ_INIT(&client->ready);
    for (size_t i = 0; i < ID_BUCKETS; i++)
        TAILQ_INIT(&client->sent[i]);

    client->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    client->socket_path = socket_path ? strdup(socket_path) : NULL;
    if (client->epoll_fd < 0 || (socket_path && !client->socket_path)) {
        isokex_close(client);
        return NULL;
    }
    return client;
}

void isokex_close(isokex *client)
{
    if (!client)
        return;
    connection_close(client);
    for (isokex_call *call = TAILQ_FIRST(&client->all), *next; call; call = next) {
        next = TAILQ_NEXT(call, all_link);
        if (call->detached) {
            isokex_free(call);
            continue;
        }
        if (call->state != CALL_IDLE || call->handle)
            call_fail(call, ISOKEX_CANCELLED, "the client was closed");
        call->client = NULL;
    }
    if (client->epoll_fd >= 0)
        close(client->epoll_fd);
    free(client->socket_path);
    free(client);
}

void isokex_set_timeout(isokex *client, uint32_t timeout_ms)
{
    if (client)
        client->timeout_ms = timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS;
}

void isokex_set_patience(isokex *client, uint32_t patience_ms)
{
    if (client)
        client->patience_ms = patience_ms;
}

const char *isokex_trouble(const isokex *client)
{
    if (!client)
        return isokex_error(NULL);
    return client->trouble[0] ? client->trouble : NULL;
}

int isokex_fd(const isokex *client)
{
    return client ? client->epoll_fd : -1;
}

short isokex_events(const isokex *client)
{
    return client ? POLLIN : 0;
}

/* When isokex_process() must next be called, even if the descriptor does not become readable. */
static uint64_t next_work(const isokex *client)
{
    if (connection_can_send(client))
        return 0;
    if (client->socket_fd < 0 && !TAILQ_EMPTY(&client->queue))
        return earlier(client->retry_at, client->next_deadline);
    if (client->watch_count > 0 && client->next_deadline != NEVER)
        return earlier(clock_now_ms() + KEY_CHECK_MS, client->next_deadline);
    return client->next_deadline;
}

int isokex_timeout(const isokex *client)
{
    if (!client)
        return -1;
    return TAILQ_EMPTY(&client->ready) ? poll_timeout(next_work(client)) : 0;
}

static void miss_deadline(isokex_call *call)
{
    isokex *client = call->client;
    call->deadline = NEVER;
    if (call->state == CALL_PARKED)
        call_set_state(call, CALL_QUEUED);
    else if (call->is_watch)
        watch_expire(call);
    else if (client->socket_fd < 0 && client->trouble[0])
        call_fail(call, ISOKEX_NO_DAEMON, "%s", client->trouble);
    else
        call_fail(call, ISOKEX_TIMEOUT,
                  "the daemon did not answer in time; see its log, or allow a longer timeout");
}

static void check_deadlines(isokex *client)
{
    uint64_t now = clock_now_ms();
    if (now < client->next_deadline)
        return;
    client->next_deadline = NEVER;
    isokex_call *call;
    TAILQ_FOREACH(call, &client->all, all_link)
    {
        if (call->deadline <= now)
            miss_deadline(call);
        client->next_deadline = earlier(client->next_deadline, call->deadline);
    }
}

void isokex_process(isokex *client)
{
    if (!client)
        return;
    connection_run(client);
    check_deadlines(client);
}

isokex_call *isokex_next(isokex *client)
{
    isokex_call *call = client ? TAILQ_FIRST(&client->ready) : NULL;
    if (call)
        call_take_result(call);
    return call;
}

enum isokex_code isokex_wait(isokex_call *call)
{
    if (!call)
        return ISOKEX_NO_MEMORY;
    uint64_t give_up =
        call->is_watch && call->timeout_ms ? clock_now_ms() + call->timeout_ms : NEVER;
    while (!call_take_result(call) && call->state != CALL_IDLE) {
        if (poll_timeout(give_up) == 0)
            return ISOKEX_PENDING;
        struct pollfd descriptor = {call->client->epoll_fd, POLLIN, 0};
        int timeout = poll_timeout(earlier(next_work(call->client), give_up));
        if (timeout != 0)
            poll(&descriptor, 1, timeout);
        isokex_process(call->client);
    }
    return call->code;
}
