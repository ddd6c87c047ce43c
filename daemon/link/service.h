/* The links between daemons (docs/links.md): runs the state machine of core/ on the event loop,
 * with real sockets, handshakes and policy. Loop thread only. */
#ifndef ISOKEX_LINK_SERVICE_H
#define ISOKEX_LINK_SERVICE_H

#include "daemon/link/core/mesh.h"
#include "daemon/system/systemd.h"
#include "daemon/util/findings.h"

struct exchanges;
struct host;
struct links;

/* Listens on the inherited TCP sockets, or without those on the configured address, if there is
 * one. Call links_stop even after a failure. */
bool links_start(struct links **result, struct host *host, struct exchanges *exchanges,
                 const struct inherited *inherited, struct error *error);

/* Call it after the clients have gone, and before the handshakes stop. The loop frees the rest.
 * NULL is fine. */
void links_stop(struct links *links);

/* For a call that only reads. */
struct mesh *links_mesh(const struct links *links);

/* The same for any other call: it also has mesh_run called later in this pass of the loop. */
struct mesh *links_wake(struct links *links);

/* HOST:PORT as bound, or "". */
const char *links_listening(const struct links *links);

/* For `peer list`. Errors are kept for the last MAX_LAST_ERRORS peers that had one. */
struct link_peer_state links_peer_state(const struct links *links, const char *name);

void links_report_health(const struct links *links, struct findings *findings);

#endif
