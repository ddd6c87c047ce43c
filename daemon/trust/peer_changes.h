/* `peer add` and `peer remove`. Each function either returns false and an error, or goes on as a
 * change (change.h). */
#ifndef ISOKEX_TRUST_PEER_CHANGES_H
#define ISOKEX_TRUST_PEER_CHANGES_H

#include "daemon/trust/change.h"

/* The result is the listed peer. `address`, unless it is empty, replaces the card's. */
bool peer_add(struct host *host, const struct change_client *client, const char *card,
              const char *address, bool second_card, struct error *error);

/* An empty fingerprint means all of the name's cards. Neither argument has been checked. */
bool peer_remove(struct host *host, const struct change_client *client, const char *name,
                 struct span fingerprint, struct error *error);

#endif
