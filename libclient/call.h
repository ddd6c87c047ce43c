/* The life of a call: queued, sent, answered, read, freed. */
#ifndef ISOKEX_LIBCLIENT_CALL_H
#define ISOKEX_LIBCLIENT_CALL_H

#include "libclient/watch.h"

enum call_state {
    CALL_IDLE,     /* Ended, or a handshake between two steps. */
    CALL_QUEUED,   /* In client->queue, waiting to be sent. */
    CALL_SENT,     /* In client->sent, waiting for its answer. */
    CALL_WATCHING, /* In client->sent: a watch that the daemon has accepted. */
    CALL_PARKED,   /* A watch that will be queued again at its deadline. */
};

struct isokex_call {
    isokex *client; /* NULL once the client is closed. */
    TAILQ_ENTRY(isokex_call) all_link, state_link, ready_link;
    enum call_state state;
    bool ready;    /* It has a result that the caller has not taken, and so is in client->ready. */
    bool detached; /* The library made this call for itself, and nobody reads its result. */
    bool bound;    /* Its handshake exists on one connection only, so a new one cannot serve it. */
    bool is_watch;
    bool ends_watch; /* An unwatch. It makes room at the daemon, so it goes first in the queue. */
    bool labelled;   /* It makes keys with a label, which the answer must hold. */

    struct isokex_options options; /* Its pointers are the caller's: read them only at the start. */
    uint64_t id;
    uint8_t *frame; /* The packed request. A watch sends it again after a reconnection. */
    size_t frame_size;
    Isokex__Response__BodyCase expected;
    uint32_t key_length; /* Of the key that the answer must hold; 0 if the other end chose it. */
    uint32_t batch_size; /* How many keys the request is about, if it is a batch; else 0. */
    uint32_t timeout_ms; /* 0 to use the client's timeout. */
    uint64_t queued_at, deadline;
    uint64_t handle; /* The daemon's number for the call's open handshake, or 0. */
    struct client_watch watch;

    /* The caller is given the unread replies in turn, and then the failure if there is one. */
    STAILQ_HEAD(, reply) unread;
    size_t unread_count;
    enum isokex_code failure;

    /* The result that the caller sees now. */
    enum isokex_code code;
    struct reply *reply;
    char error[512];
    uint32_t error_position;
    void *data; /* From isokex_set_data(). */
};

/* An idle call. NULL if out of memory, or if the client is NULL. */
isokex_call *call_new(isokex *client, Isokex__Response__BodyCase expected);

/* Gives the request an id, and queues a packed copy of it. If it cannot, the call fails. */
void call_submit(isokex_call *call, Isokex__Request *request);

/* Queues a request whose answer nobody reads. It may be dropped silently: the daemon then cleans up
 * when the handshake times out or the connection ends. */
void call_send_detached(isokex *client, Isokex__Request *request);

/* Also moves the call to the client's list for that state. */
void call_set_state(isokex_call *call, enum call_state state);
void call_set_deadline(isokex_call *call, uint64_t deadline);

/* Passes a reply to the call with its id, if there is one. Takes ownership of the reply. */
void call_dispatch(isokex *client, struct reply *reply);

/* Adds a reply to the call's unread ones, and takes ownership of it. */
void call_deliver(isokex_call *call, struct reply *reply);

/* Ends the call, and cancels its handshake or watch at the daemon. Always returns false. */
bool call_fail(isokex_call *call, enum isokex_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Makes the next unread reply, or the failure, the call's current result. False if it has none. */
bool call_take_result(isokex_call *call);

#endif
