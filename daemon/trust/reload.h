/* SIGHUP and `isokex reload`. The config, the authorities' files and then the roster are read on
 * another thread, and take effect together in one step on the loop. The config is read before the
 * reload joins the queue of changes, since looking up its users may be slow, and `peer remove`
 * should not wait for that. */
#ifndef ISOKEX_TRUST_RELOAD_H
#define ISOKEX_TRUST_RELOAD_H

#include <stdint.h>

#include "common/list.h"
#include "daemon/util/error.h"

struct host;

struct reloads *reloads_new(void);

/* Starts to read the config and the roster again, and logs when that is complete. If either is bad,
 * nothing changes. */
void reload_start(struct host *host);

/* Whoever waits for reload_and_tell. To stop waiting: list_remove(&wait->link). */
struct reload_wait {
    void (*done)(struct reload_wait *wait, const struct error *error); /* NULL for success. */
    struct list link;
    uint64_t patience_ends_ms;
};

/* reload_start, and then `done`, perhaps before this returns. A good reload is done once every
 * endorsed peer has been checked again, and the new cards are usable or have taken too long. */
void reload_and_tell(struct host *host, struct reload_wait *wait);

/* Calls `done` for the good reloads that have got that far. */
void reloads_answer(struct host *host);

/* Good and bad ones. */
uint64_t reloads_count(const struct host *host);

/* Why the last reload failed, or NULL if it did not. */
const struct error *reload_failure(const struct host *host);

#endif
