/* Keys whose messages a client carries, and nike, which has none. */
#ifndef ISOKEX_API_RELAY_H
#define ISOKEX_API_RELAY_H

#include "daemon/server/request.h"
#include "daemon/util/list.h"

/* One connection's handshakes. */
struct relays {
    struct list open;
    struct list
        lapsed; /* The latest that failed between two requests, so that the next hears why. */
    size_t lapsed_count;
    uint64_t last_handle;
};

void relays_init(struct relays *relays);

/* Needs the connection's requests to have ended. */
void relays_drop(struct relays *relays);

request_handler handle_initiate, handle_respond, handle_advance, handle_cancel, handle_nike;

#endif
