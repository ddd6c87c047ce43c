/* The sockets on which a tunnel listens: systemd's, or else its own. */
#ifndef ISOKEX_CLI_TUNNEL_LISTENERS_H
#define ISOKEX_CLI_TUNNEL_LISTENERS_H

#include "cli/tunnel/places.h"
#include "common/acceptor.h"

struct tunnel_listener {
    struct acceptor acceptor;
    struct tunnel_listeners *group;
};

struct tunnel_listeners {
    /* The caller fills in these three. */
    bool (*has_room)(void *owner);
    void (*accepted)(void *owner, int socket, const struct sockaddr_storage *from);
    void *owner;

    struct tunnel_listener all[MAX_PLACES];
    size_t count;
    bool inherited, paused;
};

/* Listens on every address of a name. `text` may be NULL if systemd passes sockets. Close them even
 * if this fails. */
bool tunnel_listeners_open(struct cli *cli, struct tunnel_listeners *listeners, uv_loop_t *loop,
                           const char *text, bool only_local);

/* They pause when has_room says no. This asks it again. */
void tunnel_listeners_resume(struct tunnel_listeners *listeners);

/* Accepts the connections that closing would reset. systemd keeps its own for the next process. */
void tunnel_listeners_accept_backlog(struct tunnel_listeners *listeners);

/* Also removes a Unix socket that is our own. Harmless a second time. */
void tunnel_listeners_close(struct tunnel_listeners *listeners);

#endif
