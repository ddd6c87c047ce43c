/* Tells the layers above when an identity, a card or the config has changed. */
#ifndef ISOKEX_TRUST_OBSERVERS_H
#define ISOKEX_TRUST_OBSERVERS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/list.h"

struct host;

/* It is called when a change is complete, before the request that made the change is answered. */
struct host_observer {
    /* Optional. The name has lost every card that it had, or one that an authority has revoked. It
     * may have others. */
    void (*peer_revoked)(void *owner, const char *name);
    /* After every change, revocations included. Check again whatever was granted. */
    void (*changed)(void *owner);
    /* Optional. Whether a link, a key or a watch needs this endorsed peer to stay in the cache. */
    bool (*uses_peer)(void *owner, const char *name);
    /* Optional. An endorsed card of this name has joined the cache. The first is not a change. */
    void (*peer_met)(void *owner, const char *name);
    void *owner;
    struct list link;
};

struct observers *observers_new(void);

/* The observer added last is called first, so each layer hears before the layers that it uses.
 * To stop observing: list_remove(&observer->link). */
void observers_add(struct host *host, struct host_observer *observer);

/* A number that rises with each change to an identity, a card, a pairing or the config. */
uint64_t host_generation(const struct host *host);

/* Raises the generation. The observers hear of it at the next observers_catch_up. */
void observers_note_change(struct host *host);
void observers_catch_up(struct host *host);

/* Raises the generation, and tells the observers now. */
void observers_tell_change(struct host *host);
void observers_tell_revoked(struct host *host, const char *name);
void observers_tell_met(struct host *host, const char *name);

bool observers_use_peer(const struct host *host, const char *name);

#endif
