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
static void describe(struct key_message *message, const struct ake_result *result)
{
    Isokex__Key *key = &message->key;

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
}

bool grant_handshake_key(struct key_message *message, struct host *host, struct access access,
                         size_t length, const struct ake_result *result, struct error *error)
{
    if (!policy_grant(host, access, result, error))
        return false;
    describe(message, result);
    ake_result_key(message->bytes, length, result);
    message->key.key = BYTES(message->bytes, length);
    message->key.session = BYTES(result->session, SESSION_BYTES);
    return true;
}

/* All of the message but the key itself and the id. */
static void describe_link_key(struct key_message *message, const struct key_view *view)
{
    key_origin_proof(&message->proof, view->origin);
    describe(message, &message->proof);
    message->key.expires_in_ms = view->expires_in;
    message->key.made_here = view->origin->maker != MADE_BY_PEER;
    message->key.label = (char *)view->label;
}

bool grant_link_key(struct key_message *message, struct host *host, struct access access,
                    const struct key_view *view, struct error *error)
{
    access.service = view->origin->service;
    describe_link_key(message, view);
    if (!policy_grant(host, access, &message->proof, error))
        return false;
    message->key.id = BYTES(view->id, LINK_ID_BYTES);
    message->key.key = BYTES(view->key, view->length);
    return true;
}

/* How many of the first keys belong in one KeyRun. The policy cannot tell such keys apart. */
static size_t run_length(const struct key_view *views, size_t count)
{
    size_t length = 1;

    while (length < count && views[length].origin == views->origin &&
           views[length].expires_in == views->expires_in)
        length++;
    return length;
}

typedef bool policy_check(struct host *host, struct access access, const struct ake_result *proof,
                          struct error *error);

/* The index of the first key that the check refuses, or `count`. */
static size_t first_refused(policy_check *check, struct host *host, struct access access,
                            const struct key_view *views, size_t count, struct error *error)
{
    for (size_t first = 0; first < count; first += access.batch_size) {
        struct ake_result proof;

        access.batch_size = run_length(&views[first], count - first);
        access.service = views[first].origin->service;
        key_origin_proof(&proof, views[first].origin);
        if (!check(host, access, &proof, error))
            return first;
    }
    return count;
}

static void describe_batch(struct batch_message *message, const struct key_view *views,
                           size_t count)
{
    size_t run = 0;

    for (size_t first = 0, length; first < count; first += length, run++) {
        length = run_length(&views[first], count - first);
        describe_link_key(&message->common[run], &views[first]);
        message->runs[run] = *MESSAGE(KeyRun, key_run, .common = &message->common[run].key,
                                      .n_ids = length, .ids = &message->ids[first],
                                      .n_keys = length, .keys = &message->secrets[first]);
        message->run_pointers[run] = &message->runs[run];
    }
    for (size_t i = 0; i < count; i++) {
        message->ids[i] = BYTES(views[i].id, LINK_ID_BYTES);
        message->secrets[i] = BYTES(views[i].key, views[i].length);
    }
    message->keys = *MESSAGE(Keys, keys, .n_runs = run, .runs = message->run_pointers);
}

/* Only many different labels make a batch too long, and one run never is. */
static bool fits_a_frame(struct batch_message *message, struct error *error)
{
    Isokex__Response *response = RESPONSE(KEYS, keys, &message->keys);

    response->id = UINT64_MAX;
    return message->keys.n_runs == 1 || frame_size(&response->base) ||
           FAIL(error, ERROR_CODE(LIMIT),
                "these keys and their labels do not fit one answer of %d bytes; ask for fewer at a "
                "time",
                FRAME_MAX_BODY);
}

bool grant_link_keys(struct batch_message *message, size_t *refused, struct host *host,
                     struct access access, const struct key_view *views, size_t count,
                     struct error *error)
{
    /* Every check comes first, so that the audit log shows no grant of a key that never left. */
    *refused = first_refused(policy_would_grant, host, access, views, count, error);
    if (*refused < count)
        return false;
    if (message) {
        describe_batch(message, views, count);
        if (!fits_a_frame(message, error))
            return false;
    }
    *refused = first_refused(policy_grant, host, access, views, count, error);
    return *refused == count;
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
