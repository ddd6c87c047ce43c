/* A place for one handshake at a time. A link has four: for its opening, for its renewals, and for
 * the fresh keys of each end. The callbacks do the cryptography; this carries the messages. */
#ifndef ISOKEX_LINK_CORE_LINK_HANDSHAKE_H
#define ISOKEX_LINK_CORE_LINK_HANDSHAKE_H

#include "crypto/ake/result.h"
#include "daemon/link/core/records.h"

struct stream;

struct link_handshake_kind {
    const char *label;                     /* From version 2 on, it enters the context. */
    Isokex__Link__Record__BodyCase record; /* Carries our messages. If not set, bare frames do. */
    void (*established)(struct link *link, const struct ake_result *secret);
    /* Optional. Called in place of failing the link, if the handshake fails before we have sent
     * any of its messages. */
    void (*declined)(struct link *link, const char *reason);
    bool seeks_newer_cards; /* Otherwise a handshake inside a link keeps to the link's cards. */
};

struct link_handshake {
    struct link *link;
    const struct link_handshake_kind *kind;
    void *running; /* The handle from handshake_start, or NULL while none runs. */
    bool has_sent;

    uint8_t context[SESSION_BYTES + 8];
    size_t context_size;

    uint8_t *first; /* A copy of the initiator's M1 while our responder waits to start, or NULL. */
    size_t first_size;
    uint64_t respond_at;
};

/* ---- Events of the running handshake ---- */

/* `endorsement` is ours, if an initiator's M1 needs it, and otherwise empty. */
void link_handshake_send(struct link_handshake *handshake, struct span endorsement,
                         const uint8_t *message, size_t size);

/* Each of these two ends the handshake. `last` is an initiator's M3, and NULL for a responder. */
void link_handshake_established(struct link_handshake *handshake, const struct ake_result *secret,
                                const uint8_t *last, size_t size);
void link_handshake_failed(struct link_handshake *handshake, bool busy, const char *reason);

/* ---- For the rest of this folder ---- */

/* Each sets the context's bytes for the next handshake. The second is for a fresh key, whose Offer
 * must be the last numbered record on `carrier`. */
void link_handshake_set_context(struct link_handshake *handshake, const uint8_t *context,
                                size_t size);
void link_handshake_set_fresh_context(struct link_handshake *handshake,
                                      const struct stream *carrier);

/* Keeps a copy of M1. On a ready link, the link's timer starts the responder at `respond_at`. If
 * memory runs out, it fails the link and returns false. */
bool link_handshake_keep_first(struct link_handshake *handshake, const uint8_t *message,
                               size_t size, uint64_t respond_at);
void link_handshake_drop_first(struct link_handshake *handshake);

/* If an M1 has been kept, starts a responder on it, and leaves the copy. Otherwise starts an
 * initiator. `uid` is the local user who asked for the handshake, or NULL. */
void link_handshake_start(struct link_handshake *handshake, const uint32_t *uid);

/* Fails the link if no handshake runs. */
void link_handshake_receive(struct link_handshake *handshake, const uint8_t *message, size_t size);
void link_handshake_cancel(struct link_handshake *handshake);

#endif
