/* One function for each request of isokex.proto that is about keys. */
#include "libclient/request.h"

#include "libclient/fields.h"
#include "proto/frame.h"

#define DEFAULT_KEY_LENGTH 32
#define KNOWN_FLAGS                                                                                \
    (ISOKEX_FRESH | ISOKEX_ALLOW_INSECURE | ISOKEX_SECOND_CARD | ISOKEX_ONCE | ISOKEX_ENDORSED)

/* The size of struct isokex_options in the first release. */
#define SMALLEST_OPTIONS offsetof(struct isokex_options, label)

isokex_call *call_refused(isokex *client, enum isokex_code code, const char *reason)
{
    isokex_call *call = call_new(client, ISOKEX__RESPONSE__BODY__NOT_SET);
    if (call)
        call_fail(call, code, "%s", reason);
    return call;
}

/* Does nothing to a call that is NULL or has already failed. */
static isokex_call *submit(isokex_call *call, Isokex__Request *request)
{
    if (call && !call->ready)
        call_submit(call, request);
    return call;
}

isokex_call *call_start(isokex *client, Isokex__Response__BodyCase expected,
                        Isokex__Request *request)
{
    return submit(call_new(client, expected), request);
}

/* A caller built against a later header has a longer struct. We accept that unless it sets a field
 * or a flag that this version would silently ignore. */
static bool is_understood(const struct isokex_options *options)
{
    for (size_t i = sizeof *options; i < options->size; i++)
        if (((const uint8_t *)options)[i] != 0)
            return false;
    return (options->flags & ~(uint32_t)KNOWN_FLAGS) == 0;
}

isokex_call *call_with_options(isokex *client, Isokex__Response__BodyCase expected,
                               const struct isokex_options **options)
{
    static const struct isokex_options defaults = {.size = sizeof defaults};
    const struct isokex_options *given = *options ? *options : &defaults;
    *options = &defaults;
    struct isokex_options whole = {0};
    memcpy(&whole, given, given->size < sizeof whole ? given->size : sizeof whole);
    if (given->size < SMALLEST_OPTIONS || (whole.context_size && !whole.context) ||
        (whole.endorsement_size && !whole.endorsement))
        return call_refused(client, ISOKEX_INVALID,
                            "the options are malformed; start from isokex_defaults()");
    if (!is_understood(given))
        return call_refused(client, ISOKEX_UNSUPPORTED, "an option needs a later libisokex");
    isokex_call *call = call_new(client, expected);
    if (call) {
        call->options = whole;
        *options = &call->options;
        call->timeout_ms = given->timeout_ms;
        call->key_length = given->length ? given->length : DEFAULT_KEY_LENGTH;
    }
    return call;
}

static Isokex__Terms terms_of(const struct isokex_options *options)
{
    return *MESSAGE(Terms, terms, .flow = (Isokex__Flow)options->flow,
                    .service = text(options->service),
                    .context = binary(options->context, options->context_size),
                    .length = options->length, .timeout_ms = options->timeout_ms);
}

isokex_call *isokex_initiate(isokex *client, const char *peer, const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_STEP, &options);
    Isokex__Terms terms = terms_of(options);
    Isokex__Initiate *body =
        MESSAGE(Initiate, initiate, .peer = text(peer), .terms = &terms,
                .endorsement = binary(options->endorsement, options->endorsement_size),
                .endorsed = (options->flags & ISOKEX_ENDORSED) != 0);
    return submit(call, REQUEST(INITIATE, initiate, body));
}

void submit_respond(isokex_call *call, const char *peer, const void *message, size_t size,
                    const struct isokex_options *options)
{
    Isokex__Terms terms = terms_of(options);
    Isokex__Respond *body = MESSAGE(
        Respond, respond, .message = binary(message, size), .peer = text(peer), .terms = &terms,
        .endorsement = binary(options->endorsement, options->endorsement_size));
    submit(call, REQUEST(RESPOND, respond, body));
}

isokex_call *isokex_respond(isokex *client, const char *peer, const void *message, size_t size,
                            const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_STEP, &options);
    submit_respond(call, peer, message, size, options);
    return call;
}

void isokex_advance(isokex_call *call, const void *message, size_t size)
{
    if (!call || (call->code != ISOKEX_OK && call->code != ISOKEX_PENDING) || call->failure)
        return;
    if (call->state != CALL_IDLE || call->ready || (!call->handle && !call->bound)) {
        call_fail(call, ISOKEX_INVALID, "the call is not a handshake that awaits a message");
    } else if (!call->handle) {
        call_fail(call, ISOKEX_DISCONNECTED,
                  "the connection to the daemon ended during the handshake; start a new one");
    } else {
        Isokex__Advance *body =
            MESSAGE(Advance, advance, .handle = call->handle, .message = binary(message, size));
        call->bound = true;
        call_submit(call, REQUEST(ADVANCE, advance, body));
    }
    call->code = ISOKEX_PENDING;
}

isokex_call *isokex_nike(isokex *client, const char *peer, const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_KEY, &options);
    Isokex__Terms terms = terms_of(options);
    Isokex__Nike *body = MESSAGE(Nike, nike, .peer = text(peer), .terms = &terms);
    return submit(call, REQUEST(NIKE, nike, body));
}

isokex_call *isokex_seal(isokex *client, const char *peer, const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_SEALED, &options);
    Isokex__Terms terms = terms_of(options);
    Isokex__Seal *body =
        MESSAGE(Seal, seal, .peer = text(peer), .terms = &terms, .ttl_ms = options->ttl_ms);
    return submit(call, REQUEST(SEAL, seal, body));
}

isokex_call *isokex_unseal(isokex *client, const char *peer, const void *envelope, size_t size,
                           const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_KEY, &options);
    if (call)
        call->key_length = options->length;
    Isokex__Terms terms = terms_of(options);
    Isokex__Open *body = MESSAGE(Open, open, .envelope = binary(envelope, size), .peer = text(peer),
                                 .terms = &terms);
    return submit(call, REQUEST(OPEN, open, body));
}

isokex_call *isokex_watch_grant(isokex *client, const char *peer,
                                const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_GRANT, &options);
    if (call)
        call->is_watch = true;
    Isokex__WatchGrant *body =
        MESSAGE(WatchGrant, watch_grant, .peer = text(peer), .service = text(options->service));
    return submit(call, REQUEST(WATCH_GRANT, watch_grant, body));
}

static Isokex__NewKey new_key(isokex_call *call, const char *peer,
                              const struct isokex_options *options)
{
    if (call)
        call->labelled = options->label && options->label[0];
    return *MESSAGE(NewKey, new_key, .peer = text(peer), .service = text(options->service),
                    .length = options->length, .ttl_ms = options->ttl_ms,
                    .fresh = (options->flags & ISOKEX_FRESH) != 0,
                    .timeout_ms = options->timeout_ms, .label = text(options->label));
}

isokex_call *isokex_key_new(isokex *client, const char *peer, const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_KEY, &options);
    Isokex__NewKey body = new_key(call, peer, options);
    return submit(call, REQUEST(KEY_NEW, key_new, &body));
}

static Isokex__PickKey pick_key(const void *id, size_t size, const struct isokex_options *options)
{
    return *MESSAGE(PickKey, pick_key, .id = binary(id, size), .service = text(options->service));
}

isokex_call *isokex_key_get(isokex *client, const void *id, size_t size,
                            const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_KEY, &options);
    if (call)
        call->key_length = 0;
    Isokex__PickKey body = pick_key(id, size, options);
    if (options->flags & ISOKEX_ONCE)
        return submit(call, REQUEST(KEY_TAKE, key_take, &body));
    return submit(call, REQUEST(KEY_GET, key_get, &body));
}

isokex_call *isokex_key_release(isokex *client, const void *id, size_t size,
                                const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_DONE, &options);
    Isokex__PickKey body = pick_key(id, size, options);
    return submit(call, REQUEST(KEY_RELEASE, key_release, &body));
}

_Static_assert(ISOKEX_MAX_BATCH == MAX_BATCH_KEYS, "the header states the daemon's limit");

/* Returns false if the call is NULL or has failed, which it does if the count is out of range. */
static bool set_batch_size(isokex_call *call, size_t count)
{
    if (!call || call->ready)
        return false;
    if (count < 1 || count > ISOKEX_MAX_BATCH)
        return call_fail(call, count ? ISOKEX_LIMIT : ISOKEX_INVALID,
                         "a batch has 1 to %d keys, not %zu", ISOKEX_MAX_BATCH, count);
    call->batch_size = (uint32_t)count;
    return true;
}

isokex_call *isokex_keys_new(isokex *client, const char *peer, size_t count,
                             const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_KEYS, &options);
    if (!set_batch_size(call, count))
        return call;
    Isokex__NewKey each = new_key(call, peer, options);
    Isokex__NewKeys *body = MESSAGE(NewKeys, new_keys, .each = &each, .count = call->batch_size);
    return submit(call, REQUEST(KEYS_NEW, keys_new, body));
}

/* The result points into `fields`. */
static Isokex__PickKeys pick_keys(ProtobufCBinaryData fields[ISOKEX_MAX_BATCH],
                                  const struct isokex_bytes *ids, size_t count,
                                  const struct isokex_options *options)
{
    for (size_t i = 0; i < count; i++)
        fields[i] = optional(ids ? &ids[i] : NULL);
    return *MESSAGE(PickKeys, pick_keys, .n_ids = count, .ids = fields,
                    .service = text(options->service));
}

isokex_call *isokex_keys_get(isokex *client, const struct isokex_bytes *ids, size_t count,
                             const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_KEYS, &options);
    if (!set_batch_size(call, count))
        return call;
    call->key_length = 0;
    ProtobufCBinaryData fields[ISOKEX_MAX_BATCH];
    Isokex__PickKeys body = pick_keys(fields, ids, count, options);
    if (options->flags & ISOKEX_ONCE)
        return submit(call, REQUEST(KEYS_TAKE, keys_take, &body));
    return submit(call, REQUEST(KEYS_GET, keys_get, &body));
}

isokex_call *isokex_keys_release(isokex *client, const struct isokex_bytes *ids, size_t count,
                                 const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_DONE, &options);
    if (!set_batch_size(call, count))
        return call;
    ProtobufCBinaryData fields[ISOKEX_MAX_BATCH];
    Isokex__PickKeys body = pick_keys(fields, ids, count, options);
    return submit(call, REQUEST(KEYS_RELEASE, keys_release, &body));
}

isokex_call *isokex_watch(isokex *client, const char *peer, const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_DONE, &options);
    if (call)
        call->is_watch = true;
    Isokex__Watch *body =
        MESSAGE(Watch, watch, .peer = text(peer), .service = text(options->service),
                .every_ms = options->every_ms, .length = options->length);
    return submit(call, REQUEST(WATCH, watch, body));
}

isokex_call *isokex_ping(isokex *client, const char *peer, const struct isokex_options *options)
{
    isokex_call *call = call_with_options(client, ISOKEX__RESPONSE__BODY_PING, &options);
    Isokex__Ping *body = MESSAGE(Ping, ping, .peer = text(peer), .service = text(options->service),
                                 .timeout_ms = options->timeout_ms);
    return submit(call, REQUEST(PING, ping, body));
}

isokex_call *isokex_kem_keygen(isokex *client, const char *suite, const char *key_space,
                               uint32_t flags)
{
    Isokex__KemKeygen *body = MESSAGE(KemKeygen, kem_keygen, .suite = text(suite),
                                      .allow_insecure = (flags & ISOKEX_ALLOW_INSECURE) != 0,
                                      .key_space = text(key_space));
    return call_start(client, ISOKEX__RESPONSE__BODY_KEM, REQUEST(KEM_KEYGEN, kem_keygen, body));
}

isokex_call *isokex_kem_encaps(isokex *client, const char *suite, struct isokex_bytes public_key,
                               uint32_t flags)
{
    Isokex__KemEncaps *body = MESSAGE(KemEncaps, kem_encaps, .suite = text(suite),
                                      .allow_insecure = (flags & ISOKEX_ALLOW_INSECURE) != 0,
                                      .public_key = optional(&public_key));
    return call_start(client, ISOKEX__RESPONSE__BODY_KEM, REQUEST(KEM_ENCAPS, kem_encaps, body));
}

isokex_call *isokex_kem_decaps(isokex *client, const char *suite, struct isokex_bytes secret_key,
                               struct isokex_bytes ciphertext, uint32_t flags)
{
    Isokex__KemDecaps *body =
        MESSAGE(KemDecaps, kem_decaps, .suite = text(suite),
                .allow_insecure = (flags & ISOKEX_ALLOW_INSECURE) != 0,
                .secret_key = optional(&secret_key), .ciphertext = optional(&ciphertext));
    return call_start(client, ISOKEX__RESPONSE__BODY_KEM, REQUEST(KEM_DECAPS, kem_decaps, body));
}

isokex_call *isokex_csidh(isokex *client, const char *set, const char *key_space,
                          const struct isokex_bytes *secret_key, const struct isokex_bytes *curve)
{
    Isokex__Csidh *body = MESSAGE(Csidh, csidh, .set = text(set), .key_space = text(key_space),
                                  .secret_key = optional(secret_key), .public_key = optional(curve),
                                  .generate = !secret_key);
    /* The daemon takes an empty curve to mean E0. The result would be the caller's own public key,
     * which the caller would mistake for a shared secret. */
    if (curve && body->public_key.len == 0)
        return call_refused(client, ISOKEX_INVALID, "the curve is empty");
    return call_start(client, ISOKEX__RESPONSE__BODY_CSIDH, REQUEST(CSIDH, csidh, body));
}
