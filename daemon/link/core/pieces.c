#include "daemon/link/core/pieces.h"

#include <stdlib.h>
#include <string.h>

#include "common/endorsement.h"
#include "daemon/link/core/link.h"

void pieces_send(struct link *link, struct span whole,
                 void (*send)(struct link *link, size_t total, struct span piece))
{
    for (size_t sent = 0; sent < whole.size; sent += PIECE_BYTES)
        send(link, whole.size, SPAN(whole.bytes + sent, earlier(whole.size - sent, PIECE_BYTES)));
}

bool pieces_add(struct pieces *pieces, struct link *link, size_t total, struct span piece)
{
    if (total > ENDORSEMENT_MAX_BYTES) {
        link_fail(link,
                  LINK_VIOLATION("it announced an endorsement of %zu bytes, and the limit is %d"),
                  total, ENDORSEMENT_MAX_BYTES);
        return false;
    }
    if ((pieces->bytes && total != pieces->total) || piece.size == 0 ||
        piece.size > total - pieces->size) {
        link_fail(link, LINK_VIOLATION("the pieces of its endorsement do not fit together"));
        return false;
    }
    if (!pieces->bytes)
        pieces->bytes = malloc(total);
    if (!pieces->bytes) {
        link_fail(link, LINK_NO_MEMORY);
        return false;
    }
    memcpy(pieces->bytes + pieces->size, piece.bytes, piece.size);
    pieces->size += piece.size;
    pieces->total = total;
    return true;
}

struct span pieces_whole(const struct pieces *pieces)
{
    return pieces->size == pieces->total ? SPAN(pieces->bytes, pieces->size) : NO_SPAN;
}

void pieces_clear(struct pieces *pieces)
{
    free(pieces->bytes);
    *pieces = (struct pieces){0};
}
