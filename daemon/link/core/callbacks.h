/* What the core needs from the daemon, or from a simulation. */
#ifndef ISOKEX_LINK_CORE_CALLBACKS_H
#define ISOKEX_LINK_CORE_CALLBACKS_H

#include "crypto/ake/link_keys.h"
#include "crypto/ake/result.h"
#include "daemon/util/error.h"

struct link;
struct link_handshake;

enum card_status {
    CARDS_CURRENT,
    CARDS_OUTDATED, /* A new handshake would use another card or identity. */
    CARDS_REMOVED,  /* The peer's card is no longer trusted. */
};

struct link_handshake_terms {
    bool initiator;
    bool on_link;      /* The peer is already authenticated. */
    const char *peer;  /* NULL for a responder that takes any. */
    const char *label; /* In the place of a service's name. */
    const uint8_t *context;
    size_t context_size;
    const uint32_t *uid; /* The local user who asked for it, or NULL. */
};

struct mesh_callbacks {
    uint64_t (*now)(void *world);
    uint64_t (*stopwatch_us)(void *world);
    void (*random)(void *world, void *bytes, size_t size);

    /* Whether the peer can be dialled at all. */
    bool (*has_address)(void *world, const char *peer);
    /* Returns a socket, or NULL and the cause. Leads to link_connected or link_lost. */
    void *(*dial)(void *world, struct link *link, const char *peer, struct error *error);
    /* One whole frame. Returns how many bytes now wait to be sent on this socket. */
    size_t (*write)(void *world, void *socket, const uint8_t *frame, size_t size);
    /* No event follows. */
    void (*close)(void *world, void *socket);

    /* An fsxy handshake with purpose `link`, or NULL. It reports by the channel_ calls. */
    void *(*handshake_start)(void *world, struct link_handshake *channel,
                             const struct link_handshake_terms *terms);
    void (*handshake_receive)(void *world, void *handshake, const uint8_t *message, size_t size);
    void (*handshake_cancel)(void *world, void *handshake);
    /* What a handshake with this peer costs our end in CPU time. */
    uint64_t (*handshake_cost_us)(void *world, const char *peer);

    /* Whether this host grants the service to the peer of this secret. An action is audited. */
    bool (*grants)(void *world, const struct ake_result *secret, const char *service,
                   const char *action, struct error *error);
    /* Whether the service has a section in the config. */
    bool (*is_listed)(void *world, const char *service);
    enum card_status (*cards)(void *world, const struct ake_result *secret);
};

#endif
