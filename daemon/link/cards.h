/* What the links ask about cards, identities and endorsements. Each function is the one of the
 * same name in core/callbacks.h, unless it says more. Loop thread only. */
#ifndef ISOKEX_LINK_CARDS_H
#define ISOKEX_LINK_CARDS_H

#include "daemon/link/core/callbacks.h"

struct exchange_options;
struct host;

enum card_status link_cards_status(struct host *host, const struct ake_result *secret);
bool link_cards_has_fallback(struct host *host, const char *name, unsigned number);

/* Sets the options' two fingerprints, if the terms ask for other cards than the newest. They last
 * until the caller returns to the loop. */
void link_cards_choose(struct exchange_options *options, struct host *host,
                       const struct link_handshake_terms *terms);

/* Whether passing the gate proves this name. At an open gate anyone can claim a peer's name, and
 * must not be able to use up that peer's allowance of handshakes. */
bool link_cards_gate_proves(const struct host *host, const char *name);

uint64_t link_cards_handshake_cost_us(const struct host *host, const char *name);

enum acquaintance link_cards_acquaintance(const struct host *host, const char *name);
size_t link_cards_usable_suites(const struct host *host, struct suite suites[LINK_MAX_IDENTITIES]);
struct span link_cards_choose_endorsement(const struct host *host, const struct suite *suites,
                                          size_t count);
size_t link_cards_own_endorsements(const struct host *host, struct span all[LINK_MAX_IDENTITIES]);

#endif
