/* Socket activation and notices for systemd. In a build without libsystemd they do nothing. */
#ifndef ISOKEX_SYSTEM_SYSTEMD_H
#define ISOKEX_SYSTEM_SYSTEMD_H

#include <stddef.h>
#include <stdint.h>

#include "daemon/util/error.h"

/* Listening sockets from socket activation. They are non-blocking and close on exec. */
struct inherited {
    int local; /* The Unix socket, or -1. Never unlink its path. */
    int tcp[4];
    size_t tcp_count;
};

/* Call it once, before any thread starts. */
bool systemd_inherit(struct inherited *inherited, struct error *error);

/* Sends a state of sd_notify(3), such as "READY=1". */
void systemd_notify(const char *state);
void systemd_notify_reloading(void);

/* How often "WATCHDOG=1" is due; 0 without a watchdog. */
uint64_t systemd_alive_interval_ms(void);

#endif
