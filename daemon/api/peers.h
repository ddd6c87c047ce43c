/* A peer, as the API shows it. */
#ifndef ISOKEX_API_PEERS_H
#define ISOKEX_API_PEERS_H

#include "daemon/api/api.h"
#include "daemon/trust/peers.h"

/* Answers the request with this card, pinned or endorsed. */
void peer_reply(struct request *request, const struct api *api, const struct peer *peer);

#endif
