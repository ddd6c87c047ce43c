/* Reading a call's result. */
#include "libclient/call.h"

enum isokex_code isokex_result(const isokex_call *call)
{
    return call ? call->code : ISOKEX_NO_MEMORY;
}

const char *isokex_error(const isokex_call *call)
{
    if (!call)
        return "out of memory or file descriptors";
    if (call->code == ISOKEX_OK || call->code == ISOKEX_PENDING)
        return "";
    return call->error[0] ? call->error : isokex_code_name(call->code);
}

size_t isokex_error_position(const isokex_call *call)
{
    return call && call->code != ISOKEX_PENDING ? call->error_position : 0;
}

const char *isokex_code_name(enum isokex_code code)
{
    static const char *const daemon_names[] = {
        "ok",          "internal", "invalid",  "unsupported", "denied",           "not_found",
        "exists",      "busy",     "limit",    "insecure",    "handshake_failed", "timeout",
        "unreachable", "revoked",  "cancelled"};
    static const char *const library_names[] = {"pending",  "no_daemon", "disconnected",
                                                "protocol", "no_memory", "transport"};
    if ((uint32_t)code <= ISOKEX_CANCELLED)
        return daemon_names[code];
    if (code >= ISOKEX_PENDING && code <= ISOKEX_TRANSPORT)
        return library_names[code - ISOKEX_PENDING];
    return "unknown";
}

static const struct reply *reply_of(const isokex_call *call)
{
    static const struct reply nothing;
    return call && call->reply ? call->reply : &nothing;
}

static bool holds(const isokex_call *call, Isokex__Response__BodyCase body)
{
    return call && call->reply && call->expected == body;
}

const struct isokex_key *isokex_result_key(const isokex_call *call)
{
    return reply_of(call)->key.secret.size ? &call->reply->key : NULL;
}

const struct isokex_key *isokex_result_key_at(const isokex_call *call, size_t index)
{
    if (index < reply_of(call)->batch_size)
        return &call->reply->batch[index];
    return index == 0 ? isokex_result_key(call) : NULL;
}

const struct isokex_bytes *isokex_result_message(const isokex_call *call)
{
    const struct reply *reply = reply_of(call);
    return holds(call, ISOKEX__RESPONSE__BODY_STEP) && reply->bytes.size ? &reply->bytes : NULL;
}

const struct isokex_bytes *isokex_result_envelope(const isokex_call *call)
{
    return holds(call, ISOKEX__RESPONSE__BODY_SEALED) ? &call->reply->bytes : NULL;
}

const struct isokex_endorsement *isokex_result_endorsement(const isokex_call *call)
{
    bool in_step = holds(call, ISOKEX__RESPONSE__BODY_STEP) && call->reply->endorsement.data.size;
    return in_step || holds(call, ISOKEX__RESPONSE__BODY_ENDORSEMENT) ? &call->reply->endorsement
                                                                      : NULL;
}

const struct isokex_bytes *isokex_result_cursor(const isokex_call *call)
{
    const struct reply *reply = reply_of(call);
    return holds(call, ISOKEX__RESPONSE__BODY_PEERS) && reply->bytes.size ? &reply->bytes : NULL;
}

const struct isokex_event *isokex_result_event(const isokex_call *call)
{
    return reply_of(call)->event.kind ? &call->reply->event : NULL;
}

const struct isokex_grant *isokex_result_grant(const isokex_call *call)
{
    return holds(call, ISOKEX__RESPONSE__BODY_GRANT) ? &call->reply->grant : NULL;
}

const struct isokex_diagnosis *isokex_result_diagnosis(const isokex_call *call)
{
    return holds(call, ISOKEX__RESPONSE__BODY_PING) ? &call->reply->diagnosis : NULL;
}

const struct isokex_primitive *isokex_result_primitive(const isokex_call *call)
{
    return holds(call, ISOKEX__RESPONSE__BODY_KEM) || holds(call, ISOKEX__RESPONSE__BODY_CSIDH)
               ? &call->reply->primitive
               : NULL;
}

const struct isokex_daemon *isokex_result_daemon(const isokex_call *call)
{
    return holds(call, ISOKEX__RESPONSE__BODY_STATUS) ? &call->reply->daemon : NULL;
}

const struct isokex_identity *isokex_result_identity(const isokex_call *call, size_t index)
{
    return index < reply_of(call)->identity_count ? &call->reply->identities[index] : NULL;
}

const struct isokex_peer *isokex_result_peer(const isokex_call *call, size_t index)
{
    return index < reply_of(call)->peer_count ? &call->reply->peers[index] : NULL;
}

const struct isokex_counter *isokex_result_counter(const isokex_call *call, size_t index)
{
    return index < reply_of(call)->counter_count ? &call->reply->counters[index] : NULL;
}

const char *isokex_result_text(const isokex_call *call, size_t index)
{
    return index < reply_of(call)->text_count ? call->reply->texts[index] : NULL;
}

const char *isokex_result_warning(const isokex_call *call, size_t index)
{
    if (!holds(call, ISOKEX__RESPONSE__BODY_HEALTH))
        return NULL;
    const Isokex__Health *health = call->reply->response->health;
    return index < health->n_warnings ? health->warnings[index] : NULL;
}
