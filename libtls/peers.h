/* The peers that have a connection or a key here. The daemon says when each is revoked.
 *
 * A daemon that restarts forgets its endorsed peers. So such a peer's endorsement is kept here, and
 * the new daemon must accept it again, or the connections end. */
#ifndef ISOKEX_LIBTLS_PEERS_H
#define ISOKEX_LIBTLS_PEERS_H

#include "common/name.h"
#include "libtls/endpoint.h"
#include "libtls/wire.h"

enum tls_peer_state {
    PEER_UNMET_OR_PINNED,
    PEER_ENDORSED,
    PEER_DOUBTED, /* It was endorsed, and the daemon has been away since. */
};

struct tls_peer {
    char name[NAME_MAX_LENGTH + 1]; /* First, so that a name alone can be looked up in the tree. */
    isokex_tls *tls;
    struct tls_caller caller;
    isokex_call *watch;
    bool is_changing; /* News of it is being acted on, so it must not be freed. */

    struct list connections;
    struct list leaders; /* A client's openings that run a handshake, one for each server name. */
    struct list psks;    /* Oldest first. */
    size_t psk_count;
    uint64_t review_renewals_at; /* No open connection needs a renewal before then. */

    enum tls_peer_state state;
    uint8_t card[CARD_ID_BYTES];    /* An endorsed peer's, from a completed handshake. */
    struct wire_buffer endorsement; /* Of that card. Empty if the daemon had it from elsewhere. */
    struct tls_caller introducer;
    isokex_call *introduction;
    struct list in_postponed; /* While its check waits, because the daemon was busy. */
    uint64_t check_at;
};

struct tls_peer *tls_peer_find(const isokex_tls *tls, const char *name);

/* Finds or makes the peer. Give it a connection at once. NULL if memory is short. */
struct tls_peer *tls_peer_get(isokex_tls *tls, const char *name);

/* Frees the peer if it has no connection and no key left. NULL is fine. */
void tls_peer_release(struct tls_peer *peer);

/* Whether the daemon has confirmed the grant, and so will tell when it ends. */
bool tls_peer_is_confirmed(const struct tls_peer *peer);

/* Whether, besides that, the peer still has this card. */
bool tls_peer_has_card(const struct tls_peer *peer, const uint8_t fingerprint[CARD_ID_BYTES]);

/* Whether, besides that, the peer needs no endorsement. */
bool tls_peer_is_pinned(const struct tls_peer *peer);

/* A handshake has completed with a card that the peer has. This may take the endorsement's bytes,
 * and then leaves others in their place, which the caller frees. */
void tls_peer_note_handshake(struct tls_peer *peer, const uint8_t card[CARD_ID_BYTES],
                             struct wire_buffer *endorsement);

/* Begins the postponed checks that are due. */
void tls_peers_check(isokex_tls *tls, uint64_t now);
uint64_t tls_peers_next_check(const isokex_tls *tls);

#endif
