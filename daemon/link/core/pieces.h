/* An endorsement can be longer than a frame, so it travels in pieces. Each states the size of the
 * whole. */
#ifndef ISOKEX_LINK_CORE_PIECES_H
#define ISOKEX_LINK_CORE_PIECES_H

#include <stdbool.h>

#include "crypto/suite/span.h"

/* The most that we put in one piece. It fits a frame, and also a batch of records. */
#define PIECE_BYTES 8000

struct link;

/* When it is all zeros, nothing has arrived. */
struct pieces {
    uint8_t *bytes;
    size_t size, total;
};

void pieces_send(struct link *link, struct span whole,
                 void (*send)(struct link *link, size_t total, struct span piece));

/* Fails the link, and returns false, if the piece does not fit those before it, if the total is
 * above ENDORSEMENT_MAX_BYTES, or if memory runs out. */
bool pieces_add(struct pieces *pieces, struct link *link, size_t total, struct span piece);

/* Empty until the last piece has arrived. */
struct span pieces_whole(const struct pieces *pieces);

void pieces_clear(struct pieces *pieces);

#endif
