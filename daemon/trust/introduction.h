/* Checks an endorsement that came from outside a handshake, on the workers, and then adds its card
 * to the cache of endorsed peers. Loop thread only. */
#ifndef ISOKEX_TRUST_INTRODUCTION_H
#define ISOKEX_TRUST_INTRODUCTION_H

#include "daemon/trust/peers.h"

struct introduction;

/* One of the two is NULL. It is never called from inside introduction_start, and the introduction
 * is gone by then. */
typedef void introduction_done(void *owner, const struct peer *peer, const struct error *error);

/* Copies the bytes. The card must have this name, unless that is NULL. `user` is the pool's. */
struct introduction *introduction_start(struct host *host, struct span endorsement,
                                        const char *name, uint64_t user, introduction_done *done,
                                        void *owner, struct error *error);

/* With no call of `done`. NULL is fine. */
void introduction_cancel(struct introduction *introduction);

#endif
