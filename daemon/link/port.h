/* The link port: the sockets on which other daemons reach this one. */
#ifndef ISOKEX_LINK_PORT_H
#define ISOKEX_LINK_PORT_H

#include "daemon/link/tcp.h"
#include "daemon/util/findings.h"

#define MAX_LISTENERS 8

/* Starts zeroed, but for `tcp`, which gets the connections. */
struct link_port {
    struct tcp *tcp;
    struct port_listener *listeners[MAX_LISTENERS];
    size_t listener_count;
    char address[ADDRESS_TEXT_BYTES]; /* The first listener's. */
    struct pending_port *pending;     /* While --listen names an address that is not up yet. */
};

/* Binds every address that HOST:PORT names. For one that is not up yet it warns, and goes on
 * trying. After a failure, still call port_close. */
bool port_listen(struct link_port *port, const char *text, struct error *error);

/* Takes over a socket that already listens. */
bool port_adopt(struct link_port *port, int descriptor, struct error *error);

/* Warns while the port waits for its address. */
void port_report_health(const struct link_port *port, struct findings *findings);

void port_close(struct link_port *port);

#endif
