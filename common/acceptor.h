/* Accepts from a listening socket. libuv's own way would overwrite an inherited backlog, accept
 * without a bound in one pass of the loop, and drop connections silently if out of descriptors. */
#ifndef ISOKEX_COMMON_ACCEPTOR_H
#define ISOKEX_COMMON_ACCEPTOR_H

#include <uv.h>

struct acceptor {
    /* The caller fills in these three. The socket stays the caller's. */
    int socket;
    void (*complain)(const char *cause);      /* Accepting has failed, and pauses. */
    void (*ready)(struct acceptor *acceptor); /* A connection waits. */

    void (*closed)(struct acceptor *acceptor);
    uv_poll_t poll;
    uv_timer_t pause;
};

/* Returns 0, or a libuv error, after which there is nothing to close. */
int acceptor_open(struct acceptor *acceptor, uv_loop_t *loop);

/* An open acceptor watches its socket unless it is stopped. */
void acceptor_stop(struct acceptor *acceptor);
void acceptor_resume(struct acceptor *acceptor);

/* A non-blocking descriptor, or a negative errno. `from` may be NULL. */
int acceptor_take(const struct acceptor *acceptor, struct sockaddr_in6 *from);

/* Call it with an error from acceptor_take. If the connection is still waiting, it complains and
 * stops watching for a moment, or the loop would spin. */
void acceptor_failed(struct acceptor *acceptor, int status);

/* The acceptor's memory must last until the loop calls `closed`, which may be NULL. */
void acceptor_close(struct acceptor *acceptor, void (*closed)(struct acceptor *acceptor));

#endif
