/* A link's one timer: for timeouts, keepalives, renewals, and handshakes that were delayed. */
#ifndef ISOKEX_LINK_CORE_LINK_TIMER_H
#define ISOKEX_LINK_CORE_LINK_TIMER_H

#include "daemon/link/core/link.h"

void link_timer_fire(struct timer *timer);

/* Sets an authenticated link's timer for whatever is due first, and leaves any other link's alone.
 * Traffic only makes things due later, so it need not call this. */
void link_timer_update(struct link *link);

/* Closes the link if it has timed out. Call it before handling input: when the machine wakes from
 * sleep, the input that has arrived is read before any timer fires. */
void link_timer_check(struct link *link);

#endif
