/* Links between daemons: keys by id and rotating keys (docs/links.md). Loop thread only. */
#ifndef ISOKEX_LINK_SERVICE_H
#define ISOKEX_LINK_SERVICE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "daemon/server/request.h"
#include "daemon/util/error.h"
#include "daemon/util/findings.h"

struct daemon;
struct inherited;

/* Sets daemon->links. Listens on the inherited TCP sockets, or without those on the configured
 * address, if there is one. Call links_stop even after a failure. */
bool links_start(struct daemon *daemon, const struct inherited *inherited, struct error *error);

/* Call it after the clients have gone, and before the handshakes stop. The loop frees the rest. */
void links_stop(struct daemon *daemon);

request_handler links_handle_key_new, links_handle_key_get, links_handle_key_release,
    links_handle_watch, links_handle_unwatch, links_handle_watch_report, links_handle_ping;

/* HOST:PORT as bound, or "". */
const char *links_listening(const struct daemon *daemon);

/* Calls visit with each of the links' counters for `status`. The names have static storage. */
#define LINKS_MAX_COUNTERS 16
void links_counters(const struct daemon *daemon,
                    void (*visit)(void *context, const char *name, uint64_t value), void *context);

void links_write_metrics(const struct daemon *daemon, FILE *out);

/* A sentence has names only if the asker may use that service. */
void links_report_health(struct daemon *daemon, const struct credentials *asker,
                         struct findings *findings);

#endif
