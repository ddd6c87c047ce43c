/* Endorsements inside a link. Each end sends those that it gains, so that the other can go on
 * trusting it past an expiry, a rotation or a change of suite, with no new link. */
#ifndef ISOKEX_LINK_CORE_ENDORSEMENTS_H
#define ISOKEX_LINK_CORE_ENDORSEMENTS_H

#include "common/list.h"
#include "daemon/link/core/callbacks.h"
#include "daemon/link/core/pieces.h"
#include "daemon/link/core/records.h"

struct mesh;

/* Part of a link's session. */
struct link_endorsements {
    uint64_t sent[LINK_MAX_IDENTITIES]; /* The table_hash of each of ours that the peer has. */
    struct pieces arriving;
    struct list waiting; /* The peer's that are yet to be checked, oldest first. */
    size_t waiting_count, waiting_bytes;
    void *checking;    /* The handle from check_start, for the first that waits, or NULL. */
    uint64_t retry_at; /* Unless 0, the first that waits found this daemon busy. */
};

/* ---- Events ---- */

/* The check has ended. `error` is NULL if the endorsement was accepted. */
void endorsements_checked(struct link *link, const struct error *error);

/* ---- For the rest of this folder ---- */

void endorsements_init(struct link *link);
void endorsements_cancel(struct link *link);

/* Sends those of ours that the peer lacks, if it may rely on them. */
void endorsements_share(struct link *link);

/* Does that on every link that is ready, if ours have changed. */
void endorsements_review(struct mesh *mesh);

void endorsements_on_piece(struct link *link, const Isokex__Link__Piece *piece);

/* When the link's timer must call endorsements_check, or NEVER. */
uint64_t endorsements_due(const struct link *link);
void endorsements_check(struct link *link);

/* While this holds, the peer's handshakes wait, since one may use a card that we lack so far. */
bool endorsements_are_pending(const struct link *link);

#endif
