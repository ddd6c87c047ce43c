/* Sends a run of similar offers, answers or releases as one record. To encode and encrypt a record
 * for each key would cost as much as to derive the key. */
#ifndef ISOKEX_LINK_CORE_COALESCE_H
#define ISOKEX_LINK_CORE_COALESCE_H

#include "daemon/link/core/records.h"
#include "daemon/link/core/shared_keys.h"

/* The run that is being collected. */
struct record_run {
    Isokex__Link__Record__BodyCase kind;
    uint32_t length;        /* 0 while there is none. */
    struct key_offer first; /* Answers use only its number, and releases only its service. */
    Isokex__Link__Answer__Verdict verdict;
    uint8_t ids[MAX_RUN][LINK_ID_BYTES];
};

/* The offer of a fresh key always gets a record of its own. */
void coalesce_offer(struct link *link, const struct key_offer *offer, bool fresh);
void coalesce_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict);

/* Does nothing if `link` is NULL or congested. The peer's copy then lasts until it expires. */
void coalesce_release(struct link *link, const uint8_t *id, const char *service);

/* Encodes the run, if there is one, into the outbox's batch. */
void coalesce_end_run(struct link *link);

#endif
