/* Who may ask for what, and how much. Loop thread only. */
#ifndef ISOKEX_TRUST_POLICY_H
#define ISOKEX_TRUST_POLICY_H

#include "daemon/system/credentials.h"
#include "daemon/util/error.h"

#include <stdbool.h>

struct host;

#define DEFAULT_SERVICE "default"

struct access {
    const char *action;               /* For the audit line: a literal, such as "new". */
    const struct credentials *caller; /* NULL for a link's far end: users are not checked. */
    const char *service;              /* Unchecked text. NULL or "" is the default service. */
    const char *peer;                 /* NULL if not known yet: peers are not checked. */
    bool anonymous;                   /* An optls responder's client, which is never known. */
    bool insecure;
};

/* The service that a request means: DEFAULT_SERVICE for NULL or "". */
const char *policy_service_name(const char *service);

/* Silent and free of charge: for scans, and for looking again after a reload. error may be NULL. */
bool policy_allows(const struct host *host, const struct access *access, struct error *error);

/* policy_allows, with an audit line for a denial: for the start of work that ends in a grant. It
 * also counts against the service's rate. */
bool policy_admit(struct host *host, const struct access *access, struct error *error);

/* policy_allows, with an audit line either way: the last step before a key is released. Repeats
 * within a second become one line with a count, so this is cheap enough for every key. */
bool policy_grant(struct host *host, const struct access *access, struct error *error);

/* For primitives: the owner, or a user with any service. A denial is audited. */
bool policy_admit_any(struct host *host, const struct credentials *caller, const char *action,
                      struct error *error);

/* For managing peers and identities. A denial is audited. */
bool policy_admit_owner(struct host *host, const struct credentials *caller, const char *action,
                        struct error *error);

/* What one user may hold at a time. The owner is counted, but not limited. */
enum quota {
    QUOTA_CONNECTIONS,
    QUOTA_WATCHES,
    QUOTAS,
};

/* Each success needs one quota_return, before host_free. */
bool quota_take(struct host *host, uid_t uid, enum quota quota, struct error *error);
void quota_return(struct host *host, uid_t uid, enum quota quota);

#endif
