/* What the mesh needs from the daemon, or from a simulation. `data` is what mesh_new was given. */
#ifndef ISOKEX_LINK_CORE_CALLBACKS_H
#define ISOKEX_LINK_CORE_CALLBACKS_H

#include "crypto/ake/link_keys.h"
#include "crypto/ake/result.h"
#include "daemon/util/error.h"

struct link;
struct link_handshake;

/* How the keys that a handshake proved compare with today's cards and identities. */
enum card_status {
    CARDS_CURRENT,
    CARDS_OUTDATED, /* A new handshake would use another card or identity. */
    CARDS_REMOVED,  /* The peer's card is no longer trusted. */
};

struct link_handshake_terms {
    bool initiator;
    bool on_link;      /* It runs inside a link, so the peer is already authenticated. */
    const char *peer;  /* NULL for a responder that accepts any peer. */
    const char *label; /* Enters the context where a relayed handshake has its service's name. */
    const uint8_t *context;
    size_t context_size;
    const uint32_t *uid; /* The local user who asked for the handshake, or NULL. */
};

struct mesh_callbacks {
    uint64_t (*now)(void *data);
    /* A finer clock, which times pings. */
    uint64_t (*stopwatch_us)(void *data);
    void (*random)(void *data, void *bytes, size_t size);

    /* Whether the peer has an address to dial. */
    bool (*has_address)(void *data, const char *peer);
    /* Starts to connect, and later calls link_connected or link_lost. Returns a socket, or NULL and
     * the cause. */
    void *(*dial)(void *data, struct link *link, const char *peer, struct error *error);
    /* Sends or queues one whole frame. Returns how many bytes now wait to be sent on the socket. */
    size_t (*write)(void *data, void *socket, const uint8_t *frame, size_t size);
    /* The socket must report no event after this. */
    void (*close)(void *data, void *socket);

    /* Starts an fsxy handshake with the purpose `link`, which reports through link_handshake.h and
     * strangers_admit. Returns a handle for the next two, or NULL if memory runs out. */
    void *(*handshake_start)(void *data, struct link_handshake *handshake,
                             const struct link_handshake_terms *terms);
    void (*handshake_receive)(void *data, void *handle, const uint8_t *message, size_t size);
    void (*handshake_cancel)(void *data, void *handle);
    /* The CPU time that our end of a handshake with this peer takes. */
    uint64_t (*handshake_cost_us)(void *data, const char *peer);

    /* Whether this host grants the service to the peer that `secret` proved. Unless `action` is
     * NULL, the answer is audited under that name, once for each of `count` keys or probes. `error`
     * may be NULL. */
    bool (*grants)(void *data, const struct ake_result *secret, const char *service,
                   const char *action, size_t count, struct error *error);
    /* Whether the service has a section in the config. */
    bool (*is_listed)(void *data, const char *service);
    enum card_status (*cards)(void *data, const struct ake_result *secret);
};

#endif
