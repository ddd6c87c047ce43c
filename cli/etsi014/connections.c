#include "cli/etsi014/connections.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/io/complaints.h"
#include "common/clock.h"

#define STRANGER_MS 10000 /* For the handshake and the whole first request. */
#define IDLE_MS 60000     /* For each further request. */
#define ANSWER_MS 10000   /* For the client to read an answer. */
#define DRAIN_MS 1000     /* For a stranger, once the server drains. */

/* `cause` is NULL for what needs no line in the log. */
static void drop(struct etsi_connections *table, struct etsi_connection *connection,
                 const char *cause)
{
    if (cause)
        complain("%s: dropped: %s", connection->from.text, cause);
    shutdown(connection->socket, SHUT_RDWR);
    connection->stage = STAGE_DROPPED;
    table->open--;
}

/* The newest connection is a stranger, so there is always one to drop. It is the last choice. */
static void make_room(struct etsi_connections *table, struct etsi_connection *newest)
{
    struct etsi_connection *victim = NULL;

    list_for_each_entry(struct etsi_connection, other, &table->all, node)
        if (other != newest && other->stage < (victim ? victim->stage : STAGE_BUSY))
            victim = other;
    drop(table, victim ? victim : newest, "the server has too many connections");
}

bool etsi_connection_add(struct etsi_connections *table, struct etsi_connection *connection,
                         int socket)
{
    connection->socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (connection->socket < 0)
        return false;
    pthread_mutex_lock(&table->lock);
    connection->stage = STAGE_STRANGER;
    connection->deadline = clock_now_ms() + (table->draining ? DRAIN_MS : STRANGER_MS);
    list_append(&table->all, &connection->node);
    if (++table->open > ETSI_MAX_CONNECTIONS)
        make_room(table, connection);
    pthread_mutex_unlock(&table->lock);
    return true;
}

enum etsi_stage etsi_connection_remove(struct etsi_connections *table,
                                       struct etsi_connection *connection)
{
    pthread_mutex_lock(&table->lock);
    enum etsi_stage stage = connection->stage;
    table->open -= stage != STAGE_DROPPED;
    list_remove(&connection->node);
    pthread_mutex_unlock(&table->lock);
    close(connection->socket);
    return stage;
}

bool etsi_connection_begin(struct etsi_connections *table, struct etsi_connection *connection)
{
    pthread_mutex_lock(&table->lock);
    bool open = connection->stage != STAGE_DROPPED;
    if (open) {
        connection->stage = STAGE_BUSY;
        connection->deadline = NEVER; /* Each call to the daemon has a timeout. */
    }
    pthread_mutex_unlock(&table->lock);
    return open;
}

bool etsi_connection_answer(struct etsi_connections *table, struct etsi_connection *connection)
{
    pthread_mutex_lock(&table->lock);
    bool busy = connection->stage == STAGE_BUSY, reusable = busy && !table->draining;
    if (busy)
        connection->deadline = clock_now_ms() + ANSWER_MS;
    pthread_mutex_unlock(&table->lock);
    return reusable;
}

void etsi_connection_rest(struct etsi_connections *table, struct etsi_connection *connection)
{
    pthread_mutex_lock(&table->lock);
    if (connection->stage == STAGE_BUSY) {
        connection->stage = STAGE_IDLE;
        connection->deadline = clock_now_ms() + (table->draining ? 0 : IDLE_MS);
        list_move_to_end(&table->all, &connection->node);
    }
    pthread_mutex_unlock(&table->lock);
}

void etsi_connections_drain(struct etsi_connections *table)
{
    pthread_mutex_lock(&table->lock);
    table->draining = true;
    list_for_each_entry(struct etsi_connection, connection, &table->all, node) {
        if (connection->stage == STAGE_IDLE)
            drop(table, connection, NULL);
        else if (connection->stage == STAGE_STRANGER)
            connection->deadline = earlier(connection->deadline, clock_now_ms() + DRAIN_MS);
    }
    pthread_mutex_unlock(&table->lock);
}

size_t etsi_connections_sweep(struct etsi_connections *table)
{
    static const char *const causes[STAGE_DROPPED] = {
        [STAGE_STRANGER] = "it sent no whole request in time",
        [STAGE_BUSY] = "it did not read its answer in time",
    };
    uint64_t now = clock_now_ms();

    pthread_mutex_lock(&table->lock);
    list_for_each_entry(struct etsi_connection, connection, &table->all, node)
        if (connection->stage != STAGE_DROPPED && now >= connection->deadline)
            drop(table, connection, causes[connection->stage]);
    size_t open = table->open;
    pthread_mutex_unlock(&table->lock);
    return open;
}
