#include "daemon/api/grant.h"

#include <inttypes.h>

#include "daemon/trust/known_peers.h"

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

/* All of the message but the key itself and the id. */
static bool grant_from_link(struct key_message *message, struct host *host, struct access access,
                            const struct key_view *view, struct error *error)
{
    access.service = view->label->service;
    key_label_proof(&message->proof, view->label);
    if (!grant(message, host, access, &message->proof, error))
        return false;
    message->key.expires_in_ms = view->expires_in;
    message->key.made_here = view->label->maker != MADE_BY_PEER;
    return true;
}

bool grant_link_key(struct key_message *message, struct host *host, struct access access,
                    const struct key_view *view, struct error *error)
{
    if (!grant_from_link(message, host, access, view, error))
        return false;
    message->key.id = BYTES(view->id, LINK_ID_BYTES);
    message->key.key = BYTES(view->key, view->length);
    return true;
}

/* How many of the first keys belong in one KeyRun. The policy cannot tell such keys apart. */
static size_t run_length(const struct key_view *views, size_t count)
{
    size_t length = 1;

    while (length < count && views[length].label == views->label &&
           views[length].expires_in == views->expires_in)
        length++;
    return length;
}

/* The index of the first key that the policy refuses, or `count`. */
static size_t first_refused(struct host *host, struct access access, const struct key_view *views,
                            size_t count, struct error *error)
{
    for (size_t first = 0; first < count; first += access.batch_size) {
        struct ake_result proof;

        access.batch_size = run_length(&views[first], count - first);
        access.service = views[first].label->service;
        key_label_proof(&proof, views[first].label);
        if (!policy_would_grant(host, access, &proof, error))
            return first;
    }
    return count;
}

bool grant_link_keys(struct batch_message *message, size_t *refused, struct host *host,
                     struct access access, const struct key_view *views, size_t count,
                     struct error *error)
{
    /* First, so that the audit log shows no grant of a key that never left. */
    *refused = first_refused(host, access, views, count, error);
    if (*refused < count)
        return false;

    size_t run = 0;
    for (size_t first = 0; first < count; first += access.batch_size, run++) {
        access.batch_size = run_length(&views[first], count - first);
        if (!grant_from_link(&message->common[run], host, access, &views[first], error)) {
            *refused = first;
            return false;
        }
        message->runs[run] =
            *MESSAGE(KeyRun, key_run, .common = &message->common[run].key,
                     .n_ids = access.batch_size, .ids = &message->ids[first],
                     .n_keys = access.batch_size, .keys = &message->secrets[first]);
        message->run_pointers[run] = &message->runs[run];
    }
    for (size_t i = 0; i < count; i++) {
        message->ids[i] = BYTES(views[i].id, LINK_ID_BYTES);
        message->secrets[i] = BYTES(views[i].key, views[i].length);
    }
    message->keys = *MESSAGE(Keys, keys, .n_runs = run, .runs = message->run_pointers);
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
    const struct peer *peer = known_find(host, access->peer);

    access->service = policy_service_name(access->service);
    access->insecure = peer && suite_is_insecure(peer->card->suite);
    return policy_admit(host, access, error) && (peer || known_may_meet(host, access->peer, error));
}
