/* The state of a client: its settings, its connection to the daemon and its calls. */
#ifndef ISOKEX_LIBCLIENT_CLIENT_H
#define ISOKEX_LIBCLIENT_CLIENT_H

#include "libclient/call.h"
#include "libclient/dial.h"
#include "proto/frame.h"

#define HELLO_ID 1 /* The request id of the hello. The ids of calls follow it. */
#define ID_BUCKETS 256

TAILQ_HEAD(call_list, isokex_call);

struct frame_buffer {
    size_t size;
    uint8_t bytes[FRAME_HEADER_SIZE + FRAME_MAX_BODY];
};

struct isokex {
    char *socket_path; /* NULL to search the usual places. */
    uint32_t timeout_ms, patience_ms;

    /* The connection: see connection.h. */
    int epoll_fd;  /* The caller polls this, so its descriptor survives a reconnection. */
    int socket_fd; /* Registered with epoll_fd; -1 while there is no connection. */
    bool greeted;  /* The daemon has answered the hello. */
    bool blocked;  /* The socket has no room for more output. */
    uint64_t retry_at;
    uint32_t retry_delay_ms;
    size_t in_flight, max_in_flight;
    size_t max_frame;           /* The largest request that the daemon takes, without its header. */
    bool watches_are_extra;     /* Accepted watches do not count against max_in_flight. */
    char trouble[TROUBLE_SIZE]; /* For isokex_trouble(). */
    struct frame_buffer input, output;

    /* The calls: see call.h. */
    uint64_t last_id;
    uint64_t next_deadline; /* No call has an earlier deadline. */
    size_t watch_count;     /* Calls in CALL_WATCHING. */
    struct call_list all, queue, ready, sent[ID_BUCKETS];
};

#endif
