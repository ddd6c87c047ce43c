/* The [authority] sections of one config, with their roots and CRLs: which names each may vouch
 * for, and whether it does. Their verdicts depend only on what was loaded and on the time, and any
 * thread may call all of this. */
#ifndef ISOKEX_X509_AUTHORITIES_H
#define ISOKEX_X509_AUTHORITIES_H

#include "common/endorsement.h"
#include "crypto/ake/card.h"
#include "daemon/config/config.h"
#include "daemon/util/findings.h"

struct authorities;

/* Reads every file that the sections name, and keeps no pointer into the config. A CRL that is
 * missing or stale is no failure here. The result has one reference, even without any section. */
struct authorities *authorities_load(const struct config *config, struct error *error);

/* The last release frees them. NULL is fine for it. */
struct authorities *authorities_hold(struct authorities *authorities);
void authorities_release(struct authorities *authorities);

size_t authorities_count(const struct authorities *authorities);

/* Whether an endorsed peer may have this name, and some authority may vouch for it. It costs no
 * public-key work. `name` is unchecked text. The error is DENIED. */
bool authorities_cover(const struct authorities *authorities, const char *name,
                       struct error *error);

/* Where to link to a peer of this name. False if no authority covers it, or that one has no
 * `address`. */
bool authorities_address(char address[CARD_MAX_ADDRESS_LENGTH + 1],
                         const struct authorities *authorities, const char *name);

enum verdict {
    VERDICT_REFUSED,
    VERDICT_UNDECIDED, /* All is in order, but a CRL that it needs is missing or stale. */
    VERDICT_VOUCHED,
};

struct vouching {
    enum standing standing; /* Of the weakest signature, the endorsement's own included. */
    uint64_t crls_until;    /* When the first of its CRLs goes stale. UINT64_MAX without any. */
};

/* Checks the name, the times, the chain and the signature. `card` is the endorsement's, parsed.
 * Times are Unix seconds. Unless it vouches, it sets the error: DENIED, or INTERNAL for no memory.
 */
enum verdict authorities_verify(struct vouching *vouching, const struct authorities *authorities,
                                const struct endorsement *endorsement, const struct card *card,
                                uint64_t now, struct error *error);

/* For `health`: a problem for a CRL that is missing or stale. An intermediate's is missed only once
 * an endorsement has needed it. Only the owner is told paths. */
void authorities_report(const struct authorities *authorities, uint64_t now, bool for_owner,
                        struct findings *findings);

#endif
