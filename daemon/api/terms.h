/* What a caller asks of a handshake, of nike or of a sealed key. */
#ifndef ISOKEX_API_TERMS_H
#define ISOKEX_API_TERMS_H

#include "daemon/api/api.h"
#include "daemon/trust/policy.h"

/* It points into the request's message. */
struct terms {
    struct access access;
    const char *pattern; /* That the other end's name must match, or NULL. */
    enum flow flow;
    struct span context;
    size_t length;
    uint32_t timeout_ms;
};

/* Checks and fills in all but the pattern, and the access's action and peer. `given` may be NULL.
 */
bool terms_read(struct terms *terms, const struct incoming *in, const Isokex__Terms *given);

/* Sets the pattern and the access's peer from a name, a shell pattern, or "" for any peer. */
bool terms_read_sender(struct terms *terms, const char *sender, struct error *error);

/* An empty pattern matches every peer. */
bool terms_match_peer(const char *pattern, const char *peer, struct error *error);

#endif
