/* A handshake's randomness is hedged: it mixes the system's with secrets of the identity, by the
 * twisted PRF of Fujioka, Suzuki, Xagawa and Yoneyama. It stays secret while either does. */
#ifndef ISOKEX_AKE_HEDGE_H
#define ISOKEX_AKE_HEDGE_H

#include "crypto/ake/handshake.h"
#include "crypto/suite/plan.h"

/* A plan whose jobs get such seeds, and may be replaced by keys made ahead. */
struct plan hedged_plan(struct job_list *list, struct ake_host *host,
                        const struct identity *identity);

/* The CSIDH key space in which such a plan draws its one-time keys. */
const struct csidh_space *one_time_key_space(const struct ake_host *host,
                                             const struct identity *identity);

#endif
