/* Socket activation and notices for systemd. */
#ifndef ISOKEX_CLI_IO_SYSTEMD_H
#define ISOKEX_CLI_IO_SYSTEMD_H

#include <errno.h>
#include <stdlib.h>

#if HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#define FIRST_INHERITED_SOCKET 3

/* How many descriptors systemd has passed, or a negative errno. */
static inline int systemd_count_sockets(void)
{
#if HAVE_SYSTEMD
    return sd_listen_fds(1);
#else
    return getenv("LISTEN_FDS") ? -ENOTSUP : 0;
#endif
}

/* Sends a state of sd_notify(3). */
static inline void systemd_tell(const char *state)
{
    (void)state;
#if HAVE_SYSTEMD
    (void)sd_notify(0, state);
#endif
}

#endif
