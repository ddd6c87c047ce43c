/* The limits on a server's connections: how many, and for how long. libmicrohttpd's own would let
 * strangers fill every place, and keep it by sending a byte now and then.
 *
 * Any thread may call these. A connection is dropped by shutting its socket down, after which
 * libmicrohttpd closes it in the usual way. */
#ifndef ISOKEX_CLI_ETSI014_CONNECTIONS_H
#define ISOKEX_CLI_ETSI014_CONNECTIONS_H

#include <pthread.h>

#include "cli/io/tcp.h"
#include "common/list.h"

#define ETSI_MAX_CONNECTIONS 512

/* In the order in which they give way to a new connection. */
enum etsi_stage {
    STAGE_STRANGER, /* It has not yet sent a whole request as a known client. */
    STAGE_IDLE,
    STAGE_BUSY, /* Its request is being served, or its answer sent. It never gives way. */
    STAGE_DROPPED,
};

struct etsi_connection {
    struct address_text from;
    int socket; /* A duplicate, which stays valid whenever libmicrohttpd closes its own. */

    /* Under the table's lock. */
    struct list node;
    enum etsi_stage stage;
    uint64_t deadline;
};

struct etsi_connections {
    pthread_mutex_t lock;
    struct list all; /* The one that has waited longest comes first. */
    size_t open;     /* Those that are not dropped. */
    bool draining;
};

/* False if there is no descriptor for it. `from` must be filled in. */
bool etsi_connection_add(struct etsi_connections *table, struct etsi_connection *connection,
                         int socket);

/* Returns the stage at which it ended. */
enum etsi_stage etsi_connection_remove(struct etsi_connections *table,
                                       struct etsi_connection *connection);

/* Makes it busy. False if it was dropped, and then no key may be used up for it. */
bool etsi_connection_begin(struct etsi_connections *table, struct etsi_connection *connection);

/* Its answer is ready to send. Returns whether the connection may carry another request. */
bool etsi_connection_answer(struct etsi_connections *table, struct etsi_connection *connection);

/* Its answer has been sent. */
void etsi_connection_rest(struct etsi_connections *table, struct etsi_connection *connection);

/* From now on each connection ends with the request that it has begun. */
void etsi_connections_drain(struct etsi_connections *table);

/* Drops those that are past their time. Returns how many are left. */
size_t etsi_connections_sweep(struct etsi_connections *table);

#endif
