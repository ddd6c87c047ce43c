/* A client's connections that only run a handshake. They show each end the other's latest
 * endorsement, so that the connections which are open outlive the earlier ones. */
#ifndef ISOKEX_CLI_TUNNEL_RENEWER_H
#define ISOKEX_CLI_TUNNEL_RENEWER_H

#include <isokex-tls.h>
#include <uv.h>

struct tunnel;

/* It has at most one connection, which is being dialled or is opening. */
struct tunnel_renewer {
    uv_timer_t timer;
    struct tunnel_dial *dial;
    isokex_tls_connection *wire;
};

/* Renews if that is due, and otherwise sets the timer. Call it when a connection has opened. */
void renewer_review(struct tunnel *tunnel);

/* libisokex-tls has news of its wire. */
void renewer_hear(struct tunnel *tunnel);

void renewer_stop(struct tunnel *tunnel);

#endif
