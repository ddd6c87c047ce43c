/* What the daemon knows about its host: the config, the identities, the peers and the policy.
 * It belongs to the loop thread, except as change.h allows. */
#ifndef ISOKEX_TRUST_HOST_H
#define ISOKEX_TRUST_HOST_H

#include <stdatomic.h>
#include <uv.h>

#include "crypto/ake/card.h"
#include "daemon/config/config.h"
#include "daemon/system/background.h"
#include "daemon/trust/state.h"

struct pool;

struct host {
    struct config *config; /* A reload changes it in place. */
    uv_loop_t *loop;       /* NULL, like the pool, for a host that is only being checked. */
    struct pool *pool;
    struct state state;
    struct authorities *authorities; /* A reload replaces them. */
    uint64_t authorities_serial;     /* Rises when it does. Never 0. */
    char name[NAME_MAX_LENGTH + 1];
    atomic_bool stopping;                           /* Tells work on other threads to give up. */
    struct background change_thread, config_thread; /* For change.c and reload.c. */
    uv_timer_t tick, whole_second;
    uint64_t ticks;

    /* Each is private to the source file of the same name. */
    struct audit *audit;
    struct blocks *blocks;
    struct changes *changes;
    struct endorsed *endorsed;
    struct folder *folder;
    struct health *health;
    struct identities *identities;
    struct observers *observers;
    struct own_endorsements *own_endorsements;
    struct pair_cache *pair_cache;
    struct pairings *pairings;
    struct peers *peers;
    struct policy *policy;
    struct reloads *reloads;
};

/* A host with no state folder, identity or peer. The config must outlive it. NULL if memory is
 * short. */
struct host *host_new(struct config *config);

/* For --check: reads the roster, and the state folder if it can, and changes nothing. */
bool host_check(const struct config *config, struct error *error);

/* Locks and reads the state folder, and creates an identity on the first start. After a failure,
 * call host_stop and host_free as usual. */
bool host_start(struct host *host, uv_loop_t *loop, struct pool *pool, struct error *error);

/* Finishes its writes, cancels its other work and closes its handles. Everything else stays usable.
 * NULL is fine. */
void host_stop(struct host *host);

/* Call it once the loop has ended. NULL is fine. */
void host_free(struct host *host);

#endif
