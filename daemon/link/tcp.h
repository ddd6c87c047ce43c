/* The links' connections, on libuv. They report to the mesh, and then call wake. */
#ifndef ISOKEX_LINK_TCP_H
#define ISOKEX_LINK_TCP_H

#include <uv.h>

#include "daemon/link/core/link.h"
#include "daemon/link/core/mesh.h"

struct socket;

struct tcp {
    uv_loop_t *loop;
    struct mesh *mesh;
    void (*wake)(struct tcp *tcp);
    char read_buffer[16384];
};

/* Takes over an accepted connection, or closes it. */
void tcp_adopt(struct tcp *tcp, int descriptor, const uint8_t source[LINK_SOURCE_BYTES]);

/* These three are as in struct mesh_callbacks. A name is resolved anew at each dial. */
struct socket *tcp_dial(struct tcp *tcp, struct link *link, const char *text, struct error *error);
size_t tcp_write(struct socket *socket, const uint8_t *bytes, size_t size);
void tcp_close(struct socket *socket);

#endif
