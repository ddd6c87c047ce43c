#include "daemon/api/terms.h"

#include <fnmatch.h>

#include "common/escape.h"
#include "daemon/api/grant.h"

bool terms_read(struct terms *terms, const struct incoming *in, const Isokex__Terms *given)
{
    static const Isokex__Terms defaults = ISOKEX__TERMS__INIT;
    uint32_t max_context = in->api->host->config->max_context;

    if (!given)
        given = &defaults;
    terms->access.caller = in->caller;
    terms->access.service = policy_service_name(given->service);
    terms->flow = given->flow == ISOKEX__FLOW__DEFAULT_FLOW ? FLOW_FSXY : (enum flow)given->flow;
    terms->context = SPAN(given->context.data, given->context.len);
    terms->timeout_ms = given->timeout_ms;
    if (!grant_read_length(&terms->length, given->length, in->error))
        return false;
    return terms->context.size <= max_context ||
           FAIL(in->error, ERROR_CODE(LIMIT),
                "the context has %zu bytes, and max-context is %u; pass a hash of it",
                terms->context.size, max_context);
}

bool terms_read_sender(struct terms *terms, const char *sender, struct error *error)
{
    /* No name has these characters. */
    terms->pattern = strpbrk(sender, "*?[") ? sender : NULL;
    terms->access.peer = sender[0] && !terms->pattern ? sender : NULL;
    return !terms->pattern || strlen(sender) <= NAME_PATTERN_MAX_LENGTH ||
           FAIL(error, ERROR_CODE(LIMIT), "a pattern of peers has at most %d characters",
                NAME_PATTERN_MAX_LENGTH);
}

bool terms_match_peer(const char *pattern, const char *peer, struct error *error)
{
    return !pattern[0] || fnmatch(pattern, peer, 0) == 0 ||
           FAIL(error, ERROR_CODE(DENIED), "the other end is %s, which does not match %s",
                QUOTE(peer), QUOTE(pattern));
}
