/* The keys from recent handshakes, each of which may open further connections for a while.
 *
 * A table belongs to one role and one service. If a server could find a client's key, an attacker
 * could turn this host's connection back on it, and it would take itself for the peer. */
#ifndef ISOKEX_LIBTLS_PSKS_H
#define ISOKEX_LIBTLS_PSKS_H

#include <isokex.h>

#include "common/list.h"
#include "libtls/protocol.h"
#include "libtls/renewals.h"

#define CARD_ID_BYTES 32 /* A fingerprint. */

struct tls_peer;

struct suite_text {
    char text[MAX_SUITE_NAME_BYTES + 1];
};

/* A server looks a key up by its id. A client looks it up by the peer and the server's name: that
 * name is not authenticated, so one peer can claim another's. */
struct psk_index {
    const struct tls_peer *peer; /* NULL at a server. */
    uint8_t name[PSK_ID_BYTES];
};

struct psk {
    struct psk_index index; /* First, so that an index alone can be looked up in the tree. */
    struct tls_peer *peer;
    struct list in_table, in_peer;
    uint64_t renew_at, expires_at;

    uint8_t id[PSK_ID_BYTES];
    uint8_t secret[PSK_BYTES];
    uint8_t card[CARD_ID_BYTES]; /* The peer's card in the handshake. */
    struct suite_text suite;
    bool insecure;
    struct tls_renewal renewal; /* A client's, for the connections that this key opens. */
};

struct psk_table {
    void *by_index;  /* A tsearch() tree. */
    struct list all; /* By expiry. */
    size_t count;
};

/* Keeps the key for that long, in place of any with the same index. At a limit, the key that is
 * nearest to its end goes, which costs its peer one handshake. Needs a key whose sizes are checked,
 * and a peer that has a connection. NULL if memory is short. */
struct psk *psks_add(struct tls_peer *peer, struct psk_index index, const struct isokex_key *key,
                     uint64_t made_at, uint32_t life_ms);

/* NULL if there is none, or it has expired. */
struct psk *psks_find(const struct psk_table *table, struct psk_index index);

/* Wipes the key, and frees its peer if that has nothing else. */
void psk_erase(struct psk *psk);

void psks_expire(struct psk_table *table, uint64_t now);
uint64_t psks_next_expiry(const struct psk_table *table);

#endif
