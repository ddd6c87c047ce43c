/* Decides whether a handshake may begin, and with which identity and card. For a pinned peer
 * it costs only hashes, and comes before any public-key work. Loop thread only. */
#ifndef ISOKEX_EXCHANGE_ADMISSION_H
#define ISOKEX_EXCHANGE_ADMISSION_H

#include <sodium.h>

#include "daemon/exchange/fair_shares.h"
#include "daemon/exchange/gate_index.h"
#include "daemon/util/table.h"

struct exchange;
struct peer;

struct admission {
    struct gate_index gates;
    struct fair_shares of_users; /* The open handshakes of local users. */
    struct fair_shares of_peers; /* The links that known peers are opening. */
    struct table claims;         /* Of the endorsed handshakes under way, by fingerprint. */
};

void admission_start(struct admission *admission, struct host *host);

/* Leads to exchange_begin or exchange_fail, now or after work on the pool. */
void admission_decide(struct exchange *exchange);

/* The rest is for endorsed_admission.c. A function that returns false leaves the exchange alive. */

/* An initiator's card and identity, if the suite is allowed. */
bool admission_choose(struct exchange *exchange, const struct peer **peer,
                      const struct identity **identity, struct error *error);

bool admission_allows_suite(const struct exchange *exchange, struct suite suite,
                            struct error *error);

/* Checks a responder's first message as far as that needs no key. */
bool admission_read_hello(struct hello *hello, const struct exchange *exchange,
                          struct error *error);

/* The last checks, and then exchange_begin. The card and the pairing are NULL for a responder that
 * does not know its peer yet. */
bool admission_admit(struct exchange *exchange, const struct identity *identity,
                     const struct card *peer, const struct pairing *pairing, struct error *error);

/* Frees the exchange's place, if it has one. */
void admission_leave(struct exchange *exchange);

#endif
