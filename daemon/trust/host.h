/* What the daemon knows about its host: config, identities, peers and policy. Loop thread only. */
#ifndef ISOKEX_TRUST_HOST_H
#define ISOKEX_TRUST_HOST_H

#include "daemon/config/config.h"
#include "daemon/server/request.h"
#include "daemon/trust/identities.h"
#include "daemon/trust/peers.h"
#include "daemon/trust/policy.h"
#include "daemon/util/findings.h"
#include "daemon/util/list.h"

#include <stdio.h>

struct daemon;
struct host;

/* For --check: reads the roster, and the state folder if it can, and changes nothing. */
bool host_check(const struct config *config, struct error *error);

/* Locks and reads the state folder, creates an identity on the first start, and sets daemon->host.
 * Needs the loop, the back end and the pool. The config must outlive the host, and a reload updates
 * it in place. After a failure, call host_stop and host_free as usual. */
bool host_start(struct daemon *daemon, struct config *config, struct error *error);

/* Starts to read the config and the roster again, and logs when that is complete. If either is bad,
 * nothing changes. */
void host_reload(struct host *host);

/* Finishes its writes, cancels its other work and closes its handles. Everything else stays usable.
 * NULL is fine. */
void host_stop(struct host *host);

/* Once the loop has ended. NULL is fine. */
void host_free(struct host *host);

const struct config *host_config(const struct host *host);
const char *host_name(const struct host *host);

/* Rises with each change to an identity, a card, a pairing or the config. */
uint64_t host_generation(const struct host *host);

/* Called when a change is complete, before the request that made it is answered. */
struct host_observer {
    /* The name has lost every card that it had. It may have been given others. */
    void (*peer_revoked)(void *owner, const char *name);
    /* After every change, revocations included. Look again at whatever was granted. */
    void (*changed)(void *owner);
    void *owner;
    struct list link;
};

/* To stop observing: list_remove(&observer->link). */
void host_observe(struct host *host, struct host_observer *observer);

void host_report_health(struct host *host, const struct credentials *asker,
                        struct findings *findings);

void host_write_metrics(struct host *host, FILE *out);

/* Each applies the policy itself. */
request_handler handle_card, handle_identity_create, handle_identity_list, handle_identity_rotate,
    handle_identity_retire, handle_peer_add, handle_peer_list, handle_peer_remove;

#endif
