/* A claim is an endorsement that came from outside, and what has been checked of it so far. Loop
 * thread only, but for its bytes and its card, which workers read. */
#ifndef ISOKEX_TRUST_CLAIM_H
#define ISOKEX_TRUST_CLAIM_H

#include "daemon/pool/pool.h"
#include "daemon/trust/host.h"
#include "daemon/x509/authorities.h"

struct claim {
    unsigned references;
    struct card *card;
    struct endorsement parts;

    /* The host's authorities_serial when they last gave a verdict other than a refusal. Else 0. */
    uint64_t judged_by;
    uint64_t crls_until; /* 0 if that verdict was undecided. */
    bool has_valid_keys;

    size_t size;
    uint8_t bytes[];
};

/* Copies and parses the endorsement, and checks nothing. */
struct claim *claim_new(struct span endorsement, struct error *error);

/* The last release frees it. NULL is fine for that. */
struct claim *claim_hold(struct claim *claim);
void claim_release(struct claim *claim);

/* The checks that cost no public-key work: the name, the suite and the expiry. */
bool claim_may_stand(const struct host *host, const struct claim *claim, struct error *error);

/* Whether today's authorities have vouched for it, with CRLs that are still fresh. */
bool claim_is_vouched_for(const struct host *host, const struct claim *claim);

/* Unless the verdict is VERDICT_VOUCHED, the error says why. A reload may have come meanwhile. */
typedef void claim_judged(void *owner, enum verdict verdict, const struct error *error);

/* Has a worker ask the authorities. NULL if memory is short. */
struct pool_task *claim_judge(struct host *host, struct claim *claim, enum pool_class class,
                              uint64_t user, claim_judged *judged, void *owner);

/* The same on the loop, for the rare claim that a reload has overtaken. */
bool claim_judge_here(struct host *host, struct claim *claim, struct error *error);

/* Has the workers validate the card's keys. `done` must pass the jobs to claim_take_validation. */
struct pool_task *claim_validate(struct host *host, const struct claim *claim,
                                 enum pool_class class, uint64_t user, pool_jobs_done *done,
                                 void *owner, struct error *error);
bool claim_take_validation(struct claim *claim, const struct job_list *jobs, struct error *error);

#endif
