/* Replaces a link's secret by a handshake that runs inside the link. The dialler initiates it.
 * After M3 the listener restarts its outgoing stream under the new secret, and when the dialler
 * reads that, it does the same.
 *
 * A renewal keeps to the link's cards. One on newer cards is an upgrade. The listener may not have
 * our side of those yet, and then declines it, and the link goes on as it was. */
#ifndef ISOKEX_LINK_CORE_RENEWAL_H
#define ISOKEX_LINK_CORE_RENEWAL_H

#include "common/list.h"
#include "daemon/link/core/link_handshake.h"

struct mesh;

struct renewal {
    struct link_handshake handshake;
    struct ake_result next; /* The new secret, until both directions use it. */
    bool has_next;
    bool used;           /* The link has carried a call since the last handshake began. */
    bool outdated;       /* A card or an identity has been replaced since then. */
    bool declined;       /* An upgrade was, and no card has changed at this end since. */
    bool answered_early; /* We listen, and have taken an upgrade before the Hellos. */
    uint64_t upgrade_at; /* We dial, and start no upgrade before this time. */
    uint64_t keyed_at;   /* When the present secret came into use. */
    struct list in_ages;
};

void renewal_init(struct link *link);
void renewal_cancel(struct renewal *renewal);

/* When this end must call renewal_start, or NEVER. */
uint64_t renewal_due(const struct link *link);

/* Closes the link instead, if it is not in use. */
void renewal_start(struct link *link);
void renewal_upgrade(struct link *link);

/* These three return false if the record breaks the protocol. */
bool renewal_on_message(struct link *link, bool is_upgrade, const uint8_t *message, size_t size);
bool renewal_on_decline(struct link *link);
bool renewal_on_invite(struct link *link);

void renewal_on_stream_end(struct link *link);

/* Fails a link whose peer's card was removed, and renews early one whose cards were replaced. */
void renewal_review(struct link *link);

/* The earliest keyed_at of any link, or NEVER. */
uint64_t renewal_oldest_secret(const struct mesh *mesh);

static inline void renewal_note_use(struct renewal *renewal)
{
    renewal->used = true;
}

#endif
