/* The links' sockets, on libuv. They report to the mesh, and then call wake. */
#ifndef ISOKEX_LINK_TCP_H
#define ISOKEX_LINK_TCP_H

#include <uv.h>

#include "daemon/link/core/link.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/strangers.h"
#include "daemon/util/findings.h"

#define MAX_LISTENERS 8

struct socket;

struct tcp {
    uv_loop_t *loop;
    struct mesh *mesh;
    void (*wake)(struct tcp *tcp);

    struct listener *listeners[MAX_LISTENERS];
    size_t listener_count;
    char listening[ADDRESS_TEXT_BYTES]; /* The first listener's address. */
    struct pending_port *pending;       /* While --listen names an address that is not up yet. */
    char read_buffer[16384];
};

/* Binds every address that HOST:PORT names. For one that is not up yet it warns, and goes on
 * trying. After a failure, still call tcp_stop_listening. */
bool tcp_listen(struct tcp *tcp, const char *text, struct error *error);

/* Warns while the link port waits for its address. */
void tcp_report_health(const struct tcp *tcp, struct findings *findings);

/* Takes over a socket that already listens. */
bool tcp_adopt_listener(struct tcp *tcp, int descriptor, struct error *error);
void tcp_stop_listening(struct tcp *tcp);

/* Takes over an accepted connection, or closes it. */
void tcp_adopt(struct tcp *tcp, int descriptor, const uint8_t source[LINK_SOURCE_BYTES]);

/* These three are as in struct mesh_callbacks. A name is resolved anew at each dial. */
struct socket *tcp_dial(struct tcp *tcp, struct link *link, const char *text, struct error *error);
size_t tcp_write(struct socket *socket, const uint8_t *bytes, size_t size);
void tcp_close(struct socket *socket);

#endif
