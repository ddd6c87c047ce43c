#include "libtls/peers.h"

#include <search.h>
#include <stdlib.h>

#include "libtls/connection.h"
#include "libtls/opening.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool tls_peer_is_confirmed(const struct tls_peer *peer)
{
    const struct isokex_grant *grant = isokex_result_grant(peer->watch);

    return grant && grant->confirmed;
}

bool tls_peer_has_card(const struct tls_peer *peer, const uint8_t fingerprint[CARD_ID_BYTES])
{
    const struct isokex_grant *grant = isokex_result_grant(peer->watch);

    for (size_t i = 0; tls_peer_is_confirmed(peer) && i < grant->fingerprint_count; i++)
        if (memcmp(grant->fingerprints[i].data, fingerprint, CARD_ID_BYTES) == 0)
            return true;
    return false;
}

/* A lost daemon or a removed card ends the keys. Only a failed watch ends the connections. */
static void on_grant(struct tls_caller *caller)
{
    struct tls_peer *peer = container_of(caller, struct tls_peer, caller);
    enum isokex_code code = isokex_result(peer->watch);

    peer->is_changing = true;
    list_for_each_entry(struct psk, psk, &peer->psks, in_peer)
        if (!tls_peer_has_card(peer, psk->card))
            psk_erase(psk);
    list_for_each_entry(isokex_tls_connection, connection, &peer->connections, in_peer) {
        if (code == ISOKEX_UNSUPPORTED)
            connection_fail(connection, code, "isokexd is too old for TLS; upgrade and restart it");
        else if (code != ISOKEX_OK)
            connection_fail(connection, code, "%s", isokex_error(peer->watch));
        else if (connection->opening)
            opening_wake(connection->opening);
    }
    peer->is_changing = false;
    tls_peer_release(peer);
}

struct tls_peer *tls_peer_get(isokex_tls *tls, const char *name)
{
    struct tls_peer **found = tfind(name, &tls->peers, compare_names);

    if (found)
        return *found;

    struct isokex_options options = endpoint_call_options(tls);
    struct tls_peer *peer = malloc(sizeof *peer);
    if (!peer)
        return NULL;
    *peer = (struct tls_peer){.tls = tls, .caller = {on_grant}};
    snprintf(peer->name, sizeof peer->name, "%s", name);
    peer->watch = isokex_watch_grant(tls->daemon, name, &options);
    isokex_set_data(peer->watch, &peer->caller);
    if (peer->watch && tsearch(peer, &tls->peers, compare_names))
        return peer;
    isokex_free(peer->watch);
    free(peer);
    return NULL;
}

void tls_peer_release(struct tls_peer *peer)
{
    if (!peer || peer->is_changing || peer->psk_count > 0 || !list_empty(&peer->connections))
        return;
    tdelete(peer, &peer->tls->peers, compare_names);
    isokex_free(peer->watch);
    free(peer);
}
