#include "daemon/system/systemd.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#ifndef HAVE_SYSTEMD

bool systemd_inherit(struct inherited *inherited, struct error *error)
{
    *inherited = (struct inherited){.local = -1};
    return !getenv("LISTEN_FDS") ||
           FAIL(error, 0,
                "this build has no socket activation; build it with libsystemd, or start "
                "it without a socket unit");
}

void systemd_notify(const char *state)
{
    (void)state;
}

uint64_t systemd_alive_interval_ms(void)
{
    return 0;
}

#else

#include "common/clock.h"
#include "common/list.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

static bool adopt(struct inherited *inherited, int socket, struct error *error)
{
    if (sd_is_socket(socket, AF_UNIX, SOCK_STREAM, 1) > 0) {
        if (inherited->local >= 0)
            return FAIL(error, 0, "systemd passed two Unix sockets; keep one in the socket unit");
        inherited->local = socket;
    } else if (sd_is_socket_inet(socket, AF_UNSPEC, SOCK_STREAM, 1, 0) > 0) {
        if (inherited->tcp_count == COUNT_OF(inherited->tcp))
            return FAIL(error, 0, "systemd passed more than %zu TCP sockets; give it fewer",
                        COUNT_OF(inherited->tcp));
        inherited->tcp[inherited->tcp_count++] = socket;
    } else {
        return FAIL(error, 0,
                    "descriptor %d from systemd is not a listening Unix or TCP socket; use "
                    "ListenStream= with Accept=no",
                    socket);
    }
    return fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK) == 0 ||
           FAIL(error, 0, "cannot use descriptor %d from systemd: %s", socket, strerror(errno));
}

bool systemd_inherit(struct inherited *inherited, struct error *error)
{
    int count = sd_listen_fds(1);

    *inherited = (struct inherited){.local = -1};
    if (count < 0)
        return FAIL(error, 0, "cannot take the sockets from systemd: %s", strerror(-count));
    for (int i = 0; i < count; i++)
        if (!adopt(inherited, SD_LISTEN_FDS_START + i, error))
            return false;
    return true;
}

void systemd_notify(const char *state)
{
    (void)sd_notify(0, state);
}

uint64_t systemd_alive_interval_ms(void)
{
    uint64_t timeout_us;

    return sd_watchdog_enabled(0, &timeout_us) > 0 ? timeout_us / 3000 + 1 : 0;
}

#endif

/* Type=notify-reload wants to know when the reload began. */
void systemd_notify_reloading(void)
{
    char state[64];

    snprintf(state, sizeof state, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64,
             clock_ns(CLOCK_MONOTONIC) / 1000);
    systemd_notify(state);
}
