/* Handshakes whose messages a client carries, and nike, which has no messages. */
#ifndef ISOKEX_API_RELAY_H
#define ISOKEX_API_RELAY_H

#include "daemon/api/api.h"

request_handler handle_initiate, handle_respond, handle_advance, handle_cancel, handle_nike;

/* Ends the handshakes of a connection whose requests have ended. NULL is fine. */
void relays_free(void *relays);

#endif
