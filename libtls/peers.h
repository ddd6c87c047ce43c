/* The peers that have a connection or a key here. The daemon says when each is revoked. */
#ifndef ISOKEX_LIBTLS_PEERS_H
#define ISOKEX_LIBTLS_PEERS_H

#include "common/name.h"
#include "libtls/endpoint.h"

struct tls_peer {
    char name[NAME_MAX_LENGTH + 1]; /* First, so that a name alone can be looked up in the tree. */
    isokex_tls *tls;
    struct tls_caller caller;
    isokex_call *watch;
    bool is_changing; /* Its watch has a result that is being acted on, so it must not be freed. */

    struct list connections;
    struct list leaders; /* A client's openings that run a handshake, one for each server name. */
    struct list psks;    /* Oldest first. */
    size_t psk_count;
};

/* Finds or makes the peer. Give it a connection at once. NULL if memory is short. */
struct tls_peer *tls_peer_get(isokex_tls *tls, const char *name);

/* Frees the peer if it has no connection and no key left. NULL is fine. */
void tls_peer_release(struct tls_peer *peer);

/* Whether the daemon has confirmed the grant, and so will tell when it ends. */
bool tls_peer_is_confirmed(const struct tls_peer *peer);

/* Whether, besides that, the peer still has this card. */
bool tls_peer_has_card(const struct tls_peer *peer, const uint8_t fingerprint[CARD_ID_BYTES]);

#endif
