/* What the daemon asks of the kernel and of systemd. A part that was not built in does nothing. */
#ifndef ISOKEX_SYSTEM_SYSTEM_H
#define ISOKEX_SYSTEM_SYSTEM_H

#include "daemon/util/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct config;

/* Before the first secret or thread: no core dumps, no tracing, and few privileges. */
bool harden_early(const struct config *config, struct error *error);

/* Before the event loop exists. libuv 1.45 and later make an io_uring if they can, and abort if a
 * filter refuses it afterwards. It cannot be allowed, since a ring's operations pass no filter. */
bool forbid_io_uring(const struct config *config, struct error *error);

/* Once the sockets are bound: filters the system calls of every thread. */
bool harden_late(const struct config *config, struct error *error);

/* Listening sockets from socket activation. They are non-blocking and close on exec. */
struct inherited {
    int local; /* The Unix socket, or -1. Never unlink its path. */
    int tcp[4];
    size_t tcp_count;
};

/* Call it once, before any thread starts. */
bool systemd_inherit(struct inherited *inherited, struct error *error);

void systemd_notify_ready(void);
void systemd_notify_reloading(void);
void systemd_notify_stopping(void);
void systemd_notify_alive(void);

/* How often systemd_notify_alive is due; 0 without a watchdog. */
uint64_t systemd_alive_interval_ms(void);

#endif
