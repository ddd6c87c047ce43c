/* One function for each request about the host itself: its identities, its peers, its daemon. */
#include "libclient/fields.h"
#include "libclient/request.h"

isokex_call *isokex_card(isokex *client, const char *suite, const char *address)
{
    Isokex__GetCard *body =
        MESSAGE(GetCard, get_card, .suite = text(suite), .address = text(address));
    return call_start(client, ISOKEX__RESPONSE__BODY_IDENTITY, REQUEST(CARD, card, body));
}

isokex_call *isokex_card_of(isokex *client, const char *suite,
                            const struct isokex_bytes *fingerprint)
{
    Isokex__GetCard *body =
        MESSAGE(GetCard, get_card, .suite = text(suite), .fingerprint = optional(fingerprint));
    return call_start(client, ISOKEX__RESPONSE__BODY_IDENTITY, REQUEST(CARD, card, body));
}

isokex_call *isokex_identity_create(isokex *client, const char *suite, const char *sign,
                                    const char *key_space)
{
    Isokex__CreateIdentity *body = MESSAGE(CreateIdentity, create_identity, .suite = text(suite),
                                           .sign = text(sign), .key_space = text(key_space));
    return call_start(client, ISOKEX__RESPONSE__BODY_IDENTITY,
                      REQUEST(IDENTITY_CREATE, identity_create, body));
}

isokex_call *isokex_identity_list(isokex *client)
{
    return call_start(client, ISOKEX__RESPONSE__BODY_IDENTITIES,
                      REQUEST(IDENTITY_LIST, identity_list, EMPTY_MESSAGE));
}

isokex_call *isokex_identity_rotate(isokex *client, const char *suite)
{
    return isokex_identity_rotate_at(client, suite, NULL);
}

isokex_call *isokex_identity_rotate_at(isokex *client, const char *suite, const char *address)
{
    Isokex__PickIdentity *body =
        MESSAGE(PickIdentity, pick_identity, .suite = text(suite), .address = text(address));
    return call_start(client, ISOKEX__RESPONSE__BODY_IDENTITY,
                      REQUEST(IDENTITY_ROTATE, identity_rotate, body));
}

isokex_call *isokex_identity_retire(isokex *client, const char *suite)
{
    return isokex_identity_retire_at(client, suite, NULL);
}

isokex_call *isokex_identity_retire_at(isokex *client, const char *suite, const char *address)
{
    Isokex__PickIdentity *body =
        MESSAGE(PickIdentity, pick_identity, .suite = text(suite), .address = text(address));
    return call_start(client, ISOKEX__RESPONSE__BODY_IDENTITY,
                      REQUEST(IDENTITY_RETIRE, identity_retire, body));
}

isokex_call *isokex_identity_default(isokex *client, const char *suite)
{
    Isokex__PickIdentity *body = MESSAGE(PickIdentity, pick_identity, .suite = text(suite));
    return call_start(client, ISOKEX__RESPONSE__BODY_IDENTITY,
                      REQUEST(IDENTITY_DEFAULT, identity_default, body));
}

isokex_call *isokex_identity_remove(isokex *client, const char *suite)
{
    Isokex__PickIdentity *body = MESSAGE(PickIdentity, pick_identity, .suite = text(suite));
    return call_start(client, ISOKEX__RESPONSE__BODY_DONE,
                      REQUEST(IDENTITY_REMOVE, identity_remove, body));
}

isokex_call *isokex_own_endorsement(isokex *client, const char *const *suites, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!suites || !suites[i])
            return call_refused(client, ISOKEX_INVALID, "a suite in the list is NULL");
    Isokex__GetEndorsement *body =
        MESSAGE(GetEndorsement, get_endorsement, .n_suites = count, .suites = (char **)suites);
    return call_start(client, ISOKEX__RESPONSE__BODY_ENDORSEMENT,
                      REQUEST(ENDORSEMENT, endorsement, body));
}

isokex_call *isokex_endorse(isokex *client, const void *endorsement, size_t size)
{
    Isokex__Endorsement *body =
        MESSAGE(Endorsement, endorsement, .data = binary(endorsement, size));
    return call_start(client, ISOKEX__RESPONSE__BODY_ENDORSEMENT, REQUEST(ENDORSE, endorse, body));
}

isokex_call *isokex_peer_add(isokex *client, const char *card, const char *address, uint32_t flags)
{
    Isokex__AddPeer *body = MESSAGE(AddPeer, add_peer, .card = text(card), .address = text(address),
                                    .second_card = (flags & ISOKEX_SECOND_CARD) != 0);
    return call_start(client, ISOKEX__RESPONSE__BODY_PEER, REQUEST(PEER_ADD, peer_add, body));
}

isokex_call *isokex_peer_remove(isokex *client, const char *name,
                                const struct isokex_bytes *fingerprint)
{
    Isokex__RemovePeer *body =
        MESSAGE(RemovePeer, remove_peer, .name = text(name), .fingerprint = optional(fingerprint));
    /* The daemon takes an empty fingerprint to mean all of the peer's cards. */
    if (fingerprint && body->fingerprint.len == 0)
        return call_refused(client, ISOKEX_INVALID, "the fingerprint is empty");
    return call_start(client, ISOKEX__RESPONSE__BODY_DONE, REQUEST(PEER_REMOVE, peer_remove, body));
}

isokex_call *isokex_peer_introduce(isokex *client, const void *endorsement, size_t size)
{
    Isokex__Endorsement *body =
        MESSAGE(Endorsement, endorsement, .data = binary(endorsement, size));
    return call_start(client, ISOKEX__RESPONSE__BODY_PEER,
                      REQUEST(PEER_INTRODUCE, peer_introduce, body));
}

isokex_call *isokex_peer_block(isokex *client, const char *name)
{
    Isokex__BlockPeer *body = MESSAGE(BlockPeer, block_peer, .name = text(name));
    return call_start(client, ISOKEX__RESPONSE__BODY_DONE, REQUEST(PEER_BLOCK, peer_block, body));
}

isokex_call *isokex_peer_unblock(isokex *client, const char *name)
{
    Isokex__BlockPeer *body = MESSAGE(BlockPeer, block_peer, .name = text(name));
    return call_start(client, ISOKEX__RESPONSE__BODY_DONE,
                      REQUEST(PEER_UNBLOCK, peer_unblock, body));
}

isokex_call *isokex_peer_list(isokex *client, const struct isokex_bytes *cursor)
{
    return call_start(
        client, ISOKEX__RESPONSE__BODY_PEERS,
        REQUEST(PEER_LIST, peer_list, MESSAGE(ListPeers, list_peers, .cursor = optional(cursor))));
}

isokex_call *isokex_noop(isokex *client)
{
    return call_start(client, ISOKEX__RESPONSE__BODY_DONE, REQUEST(NOOP, noop, EMPTY_MESSAGE));
}

isokex_call *isokex_reload(isokex *client)
{
    return call_start(client, ISOKEX__RESPONSE__BODY_DONE, REQUEST(RELOAD, reload, EMPTY_MESSAGE));
}

isokex_call *isokex_status(isokex *client)
{
    return call_start(client, ISOKEX__RESPONSE__BODY_STATUS,
                      REQUEST(STATUS, status, EMPTY_MESSAGE));
}

isokex_call *isokex_health(isokex *client)
{
    return call_start(client, ISOKEX__RESPONSE__BODY_HEALTH,
                      REQUEST(HEALTH, health, EMPTY_MESSAGE));
}

isokex_call *isokex_metrics(isokex *client)
{
    return call_start(client, ISOKEX__RESPONSE__BODY_METRICS,
                      REQUEST(METRICS, metrics, EMPTY_MESSAGE));
}
