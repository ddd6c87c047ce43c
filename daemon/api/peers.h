/* `peer add`, `list` and `remove`. */
#ifndef ISOKEX_API_PEERS_H
#define ISOKEX_API_PEERS_H

#include "daemon/api/api.h"

request_handler handle_peer_add, handle_peer_list, handle_peer_remove;

#endif
