/* The records of records.proto: their limits, short names for their constants, and the checks on
 * those that arrive. */
#ifndef ISOKEX_LINK_CORE_RECORDS_H
#define ISOKEX_LINK_CORE_RECORDS_H

#include <stdbool.h>

#include "daemon/link/core/records.pb-c.h"

#define BATCH_MAX_BYTES 8192
#define MAX_UNANSWERED 4096 /* How many Offers and Probes one end may have in flight. */
#define MAX_RUN 64          /* How many offers, answers or releases one record may stand for. */

#define BODY(name) ISOKEX__LINK__RECORD__BODY_##name
#define VERDICT(name) ISOKEX__LINK__ANSWER__VERDICT__##name

struct link;

/* Checks each record of a decrypted batch, and hands it to its handler. No field is trusted, though
 * the peer is authenticated. A record that breaks the protocol fails the link. */
void records_receive(struct link *link, const uint8_t *bytes, size_t size);

#endif
