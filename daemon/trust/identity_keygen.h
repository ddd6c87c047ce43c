/* Making the keys of a new identity, on the workers. */
#ifndef ISOKEX_TRUST_IDENTITY_KEYGEN_H
#define ISOKEX_TRUST_IDENTITY_KEYGEN_H

#include "daemon/pool/pool.h"
#include "daemon/trust/identities.h"
#include "daemon/util/error.h"

struct identity_plan {
    struct suite suite;
    const char *key_space; /* NULL for the default. */
    bool with_mldsa;
};

/* The config's choices for a new identity in this suite. Where the config makes none, those of
 * `older`, which may be NULL. */
struct identity_plan identity_plan_for(const struct host *host, struct suite suite,
                                       const struct identity *older);

/* `done` gets the jobs for identity_from_jobs. NULL, with an error, on failure. */
struct pool_task *identity_generate(struct host *host, const struct identity_plan *plan,
                                    pool_jobs_done *done, void *owner, struct error *error);

/* The identity is not yet the host's. NULL, with an error, on failure. */
struct own_identity *identity_from_jobs(const struct host *host, const struct job_list *jobs,
                                        struct error *error);

#endif
