/* Where a tunnel dials: a server's target, or a client's server. A name is looked up again as it is
 * used, and its addresses are tried in turn, starting with the one that worked last. */
#ifndef ISOKEX_CLI_TUNNEL_DESTINATION_H
#define ISOKEX_CLI_TUNNEL_DESTINATION_H

#include <uv.h>

#include "cli/tunnel/places.h"
#include "common/list.h"

struct destination {
    uv_loop_t *loop;
    bool only_local;
    struct places places;
    size_t preferred;

    struct address name; /* Its host is "" if the places never change. */
    uv_getaddrinfo_t lookup;
    bool looking_up;
    uint64_t looked_up_at;
    struct list waiting; /* Dials, for the lookup. */
};

bool destination_open(struct cli *cli, struct destination *destination, uv_loop_t *loop,
                      const char *text, bool only_local);

/* Gets a connected, non-blocking socket, or -1 and the cause. The dial is over by then. */
typedef void dial_callback(void *owner, int socket, const char *cause);

/* Never calls back before it returns. NULL if memory is short. */
struct tunnel_dial *dial_start(struct destination *destination, uint64_t timeout_ms,
                               dial_callback *done, void *owner);

/* NULL is fine. */
void dial_cancel(struct tunnel_dial *dial);

#endif
