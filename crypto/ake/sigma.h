/* How each end of sigma-i proves who it is. */
#ifndef ISOKEX_AKE_SIGMA_H
#define ISOKEX_AKE_SIGMA_H

#include "crypto/ake/flows.h"

/* Our proof. The plan makes the jobs that sign. When they are done, the seal writes auth at `end`
 * and returns the new end, or NULL. */
bool sigma_plan_proof(struct handshake_event *event);
uint8_t *sigma_seal_proof(struct handshake_event *event, uint8_t *end, struct harvest *harvest);

/* The peer's proof. Opening it settles who the peer is, and makes the jobs that verify its
 * signatures. When they are done, sigma_take_verdict says whether all were right. */
bool sigma_open_proof(struct handshake_event *event, struct span auth);
bool sigma_take_verdict(struct handshake_event *event, struct harvest *harvest);

#endif
