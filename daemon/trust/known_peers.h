/* The peers with which keys may be shared now: those that are pinned (peers.h) or endorsed
 * (endorsed.h), and not blocked. Everything above daemon/trust finds its peers here. Loop thread
 * only. A pointer lasts until the caller returns to the loop. */
#ifndef ISOKEX_TRUST_KNOWN_PEERS_H
#define ISOKEX_TRUST_KNOWN_PEERS_H

#include "daemon/trust/peers.h"

/* The name's cards, newest first; NULL past the last. */
struct peer *known_find_nth(const struct host *host, const char *name, size_t index);
struct peer *known_find(const struct host *host, const char *name);

struct peer *known_find_fingerprint(const struct host *host, const uint8_t *fingerprint);

/* By the first FINGERPRINT_PREFIX_BYTES of a fingerprint, as a message gives them. The error says
 * that the sender is unknown or blocked, or that its authority's CRL is missing or stale. */
struct peer *known_find_sender(const struct host *host, const uint8_t *prefix, struct error *error);

/* Whether new keys may be agreed with a known card. Not so for an endorsed one while a CRL of its
 * authority is missing or stale. */
bool known_is_confirmed(const struct peer *peer, struct error *error);

/* Whether the name is known, or could become so by its endorsement. Else the error says why not. */
bool known_may_meet(const struct host *host, const char *name, struct error *error);

/* Whether a first contact with this name needs its endorsement: it is not pinned, and may be met.
 */
bool known_by_authority(const struct host *host, const char *name);

/* Whether this host has an authority or an endorsement. Only then does it take the classical gate,
 * so a host with pinned peers alone keeps a gate that stops a quantum computer. */
bool known_uses_endorsements(const struct host *host);

/* Where to link to a peer that may be met. False if it has no address. */
bool known_address(char address[CARD_MAX_ADDRESS_LENGTH + 1], const struct host *host,
                   const char *name);

/* Our identity that starts handshakes with this card. The error says how to make one. */
bool known_identity_for(const struct identity **identity, const struct host *host,
                        const struct card *card, struct error *error);

/* For an initiator, nike and seal: the peer's card, and our identity in its suite. A pinned card
 * then has its peer_pairing. An endorsed one may still need endorsed_pair. */
bool known_choose(struct host *host, const char *name, const struct peer **peer,
                  const struct identity **identity, struct error *error);

#endif
