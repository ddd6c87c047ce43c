/* The daemon as the mesh's world. */
#ifndef ISOKEX_LINK_WORLD_H
#define ISOKEX_LINK_WORLD_H

#include "daemon/daemon.h"
#include "daemon/link/tcp.h"
#include "daemon/trust/host.h"

struct links {
    struct daemon *daemon;
    struct mesh *mesh;
    struct host_observer observer;
    struct list subscriptions;
    struct list troubled_subscriptions; /* Those whose client cannot use its key. */

    /* mesh_run is called once for all that a turn of the loop has read. */
    uv_idle_t awake;
    uv_check_t after_reading;
    uv_timer_t deadline;
    unsigned open_handles;

    struct tcp tcp;
};

/* Its `world` is a struct links. */
extern const struct mesh_callbacks daemon_world;

/* That of the newest card that has one, or NULL. */
const char *peer_address(const struct host *host, const char *name);

/* Every call into the mesh needs this, before or after. */
void links_wake(struct links *links);

/* Ends the watches whose grant is gone. */
void subscriptions_review(struct links *links);

#endif
