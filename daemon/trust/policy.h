/* Who may ask for what, and how much. Loop thread only. */
#ifndef ISOKEX_TRUST_POLICY_H
#define ISOKEX_TRUST_POLICY_H

#include "crypto/ake/result.h"
#include "daemon/system/credentials.h"
#include "daemon/util/error.h"

struct host;

#define DEFAULT_SERVICE "default"

struct access {
    const char *action;               /* For the audit line: a literal, such as "new". */
    const struct credentials *caller; /* NULL if a peer asks: no user is checked. */
    const char *service;              /* Unchecked text. NULL or "" is the default service. */
    const char *peer;                 /* NULL if not known yet: peers are not checked. */
    bool anonymous;                   /* An optls responder's client, which is never known. */
    bool insecure;
    size_t
        batch_size; /* For a batch, which is audited and charged as that many requests. Else 0. */
};

static inline size_t access_count(const struct access *access)
{
    return access->batch_size ? access->batch_size : 1;
}

struct policy *policy_new(void);
void policy_free(struct policy *policy);

/* Call it each second: it starts the next window in which requests count against a `rate`. */
void policy_tick(struct host *host);

/* The service that a request means: DEFAULT_SERVICE for NULL or "". */
const char *policy_service_name(const char *service);

/* Writes no audit line and counts against no rate: for deciding what to show, and for checking
 * again after a reload. `error` may be NULL. */
bool policy_allows(const struct host *host, const struct access *access, struct error *error);

/* policy_allows, with an audit line for a denial: for the start of work that ends in a grant. It
 * also counts against the service's rate. */
bool policy_admit(struct host *host, const struct access *access, struct error *error);

/* policy_allows, with an audit line for a denial: for a later step of work that was admitted. */
bool policy_permits(struct host *host, const struct access *access, struct error *error);

/* The last check before any key is released or stored for a peer: the key's peer is still trusted,
 * and today's policy allows the key. It is audited either way, and cheap enough for every key.
 * `access` gives the action, the caller and the service; the rest comes from `proof`.
 *
 * The peer counts by name, and our identity not at all, since a stored key outlives the rotation of
 * either. A handshake has looked up both fingerprints in the step that ended it. */
bool policy_grant(struct host *host, struct access access, const struct ake_result *proof,
                  struct error *error);

/* What policy_grant would return. Only a denial is audited. */
bool policy_would_grant(struct host *host, struct access access, const struct ake_result *proof,
                        struct error *error);

/* For primitives: the owner, or a user with any service. A denial is audited. */
bool policy_admit_any(struct host *host, const struct credentials *caller, const char *action,
                      struct error *error);

/* For managing peers and identities. A denial is audited. */
bool policy_admit_owner(struct host *host, const struct credentials *caller, const char *action,
                        struct error *error);

/* For a user who has `held` connections or watches, as `what` says, and wants one more. The owner
 * has no limit. A denial is audited. */
bool policy_admit_quota(struct host *host, const struct credentials *caller, const char *what,
                        size_t held, uint32_t limit, struct error *error);

#endif
