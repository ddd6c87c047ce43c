/* What a link has once its peer is authenticated. It lies in secret memory, and link.c allocates
 * and frees it. Only the named file changes each member. */
#ifndef ISOKEX_LINK_CORE_SESSION_H
#define ISOKEX_LINK_CORE_SESSION_H

#include "daemon/link/core/calls.h"
#include "daemon/link/core/endorsements.h"
#include "daemon/link/core/hello.h"
#include "daemon/link/core/link.h"
#include "daemon/link/core/offers.h"
#include "daemon/link/core/rate_limit.h"
#include "daemon/link/core/renewal.h"
#include "daemon/link/core/stream.h"

struct link_session {
    struct stream out, in;                 /* stream.c */
    struct link_terms terms;               /* hello.c */
    struct renewal renewal;                /* renewal.c */
    struct link_endorsements endorsements; /* endorsements.c */
    struct sent_calls calls;               /* calls.c */
    struct fresh_offer peer_fresh;         /* offers.c */
    struct rate_limit early_renewals;      /* throttle.c */
};

#endif
