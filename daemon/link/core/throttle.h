/* Limits how often a peer can make us run a handshake that no grant covers: the opening of a link,
 * a renewal sooner than our own link-renew, or the handshake for a fresh key that we refuse.
 * docs/links.md calls this limit "a peer's share".
 *
 * The pool serves peers fairly, but would still give one of them every idle core. A handshake over
 * the limit is delayed and not refused: a peer accepts a late answer, but a refusal ends its link.
 */
#ifndef ISOKEX_LINK_CORE_THROTTLE_H
#define ISOKEX_LINK_CORE_THROTTLE_H

#include "daemon/link/core/link.h"

/* Charges the peer for an opening and returns 0, or charges nothing and returns when to retry. */
uint64_t throttle_opening(struct remote_peer *remote);

/* Each charges the peer for one handshake, and returns when that handshake may start. */
uint64_t throttle_renewal(struct link *link);
uint64_t throttle_refused_key(struct remote_peer *remote);

/* For the dialler, whose upgrade the peer has declined: when it may try again. */
uint64_t throttle_upgrade(struct link *link);

/* When the next endorsement that the peer sent inside a link may be checked, and the charge for it.
 */
uint64_t throttle_endorsement_due(const struct remote_peer *remote);
void throttle_charge_endorsement(struct remote_peer *remote);

/* The shortest period of renewal that we grant to this link's peer. */
uint64_t throttle_shortest_renewal(const struct link *link);

#endif
