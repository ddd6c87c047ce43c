#include "daemon/api/grant.h"

#include <inttypes.h>

#include "daemon/trust/peers.h"

static const Isokex__Standing standings[] = {
    [STANDING_NONE] = ISOKEX__STANDING__UNKNOWN_STANDING,
    [STANDING_BROKEN] = ISOKEX__STANDING__BROKEN,
    [STANDING_CLASSICAL] = ISOKEX__STANDING__CLASSICAL,
    [STANDING_DISPUTED] = ISOKEX__STANDING__DISPUTED,
    [STANDING_STANDARD] = ISOKEX__STANDING__POST_QUANTUM,
};

/* All of the message but the key itself, the session and the id. */
static bool grant(struct key_message *message, struct host *host, struct access access,
                  const struct ake_result *result, struct error *error)
{
    Isokex__Key *key = &message->key;

    if (!policy_grant(host, access, result, error))
        return false;
    isokex__key__init(key);
    message->suite = suite_name(result->suite);
    key->suite = message->suite.text;
    key->flow = (Isokex__Flow)result->flow; /* Both are the flow's id in the protocol. */
    key->proven = result->peer_proven && result->self_proven ? ISOKEX__PROVEN__BOTH
                                                             : ISOKEX__PROVEN__RESPONDER_ONLY;
    key->forward_secrecy = result->forward_secrecy;
    key->secrecy = standings[result->secrecy];
    key->authentication = standings[result->authentication];
    key->insecure = result->insecure;
    key->own_fingerprint = BYTES(result->own_fingerprint, FINGERPRINT_BYTES);
    if (result->peer_proven) {
        key->peer = (char *)result->peer_name;
        key->peer_fingerprint = BYTES(result->peer_fingerprint, FINGERPRINT_BYTES);
    }
    return true;
}

bool grant_handshake_key(struct key_message *message, struct host *host, struct access access,
                         size_t length, const struct ake_result *result, struct error *error)
{
    if (!grant(message, host, access, result, error))
        return false;
    ake_result_key(message->bytes, length, result);
    message->key.key = BYTES(message->bytes, length);
    message->key.session = BYTES(result->session, SESSION_BYTES);
    return true;
}

bool grant_link_key(struct key_message *message, struct host *host, struct access access,
                    const struct key_view *view, struct error *error)
{
    access.service = view->label->service;
    key_label_proof(&message->proof, view->label);
    if (!grant(message, host, access, &message->proof, error))
        return false;
    message->key.id = BYTES(view->id, LINK_ID_BYTES);
    message->key.key = BYTES(view->key, view->length);
    message->key.expires_in_ms = view->expires_in;
    message->key.made_here = view->label->maker != MADE_BY_PEER;
    return true;
}

bool grant_read_length(size_t *length, uint32_t asked, struct error *error)
{
    *length = asked ? asked : KEY_DEFAULT_BYTES;
    return (*length >= KEY_MIN_BYTES && *length <= KEY_MAX_BYTES) ||
           FAIL(error, ERROR_CODE(INVALID), "a key has %d to %d bytes, not %" PRIu32, KEY_MIN_BYTES,
                KEY_MAX_BYTES, asked);
}

bool grant_admit_with_peer(struct host *host, struct access *access, struct error *error)
{
    const struct peer *peer = peers_find(host, access->peer);

    access->service = policy_service_name(access->service);
    access->insecure = peer && suite_is_insecure(peer->card->suite);
    return policy_admit(host, access, error) && (peer || peers_require(host, access->peer, error));
}
