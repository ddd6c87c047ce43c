/* Admits a handshake in which either end is known by its endorsement. The workers check the chain,
 * then compute the classical gate, and only behind that gate validate the card's other keys. So a
 * replayed endorsement costs no work on a CSIDH curve, and never touches the cache. Loop thread
 * only. */
#ifndef ISOKEX_EXCHANGE_ENDORSED_ADMISSION_H
#define ISOKEX_EXCHANGE_ENDORSED_ADMISSION_H

#include "crypto/ake/gate.h"
#include "daemon/util/error.h"
#include "daemon/util/table.h"

struct exchange;
struct exchanges;
struct peer;

/* The part of an exchange that is about endorsements. It starts zeroed. */
struct endorsed_admission {
    /* The peer's, unless it is pinned. With it the handshake needs nothing from the cache. */
    struct claim *claim;
    struct table_node by_fingerprint;
    bool is_listed; /* Among the claims that a handshake can find. */

    bool is_addressed; /* The first message has the addressing, and the classical gate. */
    struct addressing addressing;

    /* Of the two cards that `paired` names. In secret memory, and only until it is admitted. */
    struct pairing *pairing;
    struct addressing paired;
};

/* Keeps the endorsement that came with the handshake, unless its card is pinned. */
bool endorsed_admission_introduce(struct exchange *exchange, struct span endorsement,
                                  struct error *error);

/* For an initiator that has chosen these two. */
bool endorsed_admission_is_needed(const struct exchange *exchange, const struct peer *peer,
                                  const struct identity *identity);

/* Starts the next check on the pool, or calls admission_admit once none is left. */
bool endorsed_admission_advance(struct exchange *exchange, struct error *error);

/* The validated card of a handshake under way, which the cache may not hold yet. NULL if none. */
const struct card *endorsed_admission_find_card(const struct exchanges *all,
                                                const uint8_t *fingerprint);

/* The last check of a handshake that has completed: its peer is still pinned or endorsed. In the
 * latter case the peer joins the cache. */
bool endorsed_admission_conclude(struct exchange *exchange, const struct ake_result *result,
                                 struct error *error);

/* Frees what the exchange holds here. */
void endorsed_admission_leave(struct exchange *exchange);

#endif
