/* Decides whether a handshake may begin, and with which identity and card. It costs only hashes,
 * and comes before any public-key work. Loop thread only. */
#ifndef ISOKEX_EXCHANGE_ADMISSION_H
#define ISOKEX_EXCHANGE_ADMISSION_H

#include <sodium.h>

#include "daemon/exchange/fair_shares.h"
#include "daemon/exchange/gate_index.h"

struct exchange;

struct admission {
    struct gate_index gates;
    struct fair_shares of_users; /* The open handshakes of local users. */
    struct fair_shares of_peers; /* The links that known peers are opening. */
};

void admission_start(struct admission *admission, struct host *host);

/* Leads to exchange_begin or exchange_fail, now or after a worker has scanned the gates. */
void admission_decide(struct exchange *exchange);

/* Frees the exchange's place, if it has one. */
void admission_leave(struct exchange *exchange);

#endif
