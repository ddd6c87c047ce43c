#include "cli/tunnel/listeners.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/io/complaints.h"
#include "cli/io/systemd.h"
#include "common/list.h"

/* So that a flood of connections leaves the loop time for those that are open. */
#define ACCEPTS_PER_TURN 16

/* False if there was none to accept. */
static bool accept_one(struct tunnel_listener *listener)
{
    struct sockaddr_storage from = {0};
    int socket = acceptor_take(&listener->acceptor, (struct sockaddr_in6 *)&from);

    if (socket < 0)
        acceptor_failed(&listener->acceptor, socket);
    else
        listener->group->accepted(listener->group->owner, socket, &from);
    return socket >= 0;
}

static void on_ready(struct acceptor *acceptor)
{
    struct tunnel_listener *listener = container_of(acceptor, struct tunnel_listener, acceptor);
    struct tunnel_listeners *group = listener->group;

    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        if (!group->has_room(group->owner)) {
            acceptor_stop(acceptor);
            group->paused = true;
            return;
        }
        if (!accept_one(listener))
            return;
    }
}

void tunnel_listeners_resume(struct tunnel_listeners *listeners)
{
    if (!listeners->paused || !listeners->has_room(listeners->owner))
        return;
    listeners->paused = false;
    for (size_t i = 0; i < listeners->count; i++)
        acceptor_resume(&listeners->all[i].acceptor);
}

void tunnel_listeners_accept_backlog(struct tunnel_listeners *listeners)
{
    for (size_t i = 0; i < listeners->count && !listeners->inherited; i++)
        for (int taken = 0; taken < SOMAXCONN && accept_one(&listeners->all[i]);)
            taken++;
}

void tunnel_listeners_close(struct tunnel_listeners *listeners)
{
    while (listeners->count > 0) {
        struct acceptor *acceptor = &listeners->all[--listeners->count].acceptor;
        struct sockaddr_storage place = bound_address(acceptor->socket);

        if (place.ss_family == AF_UNIX && !listeners->inherited)
            unlink(((struct sockaddr_un *)&place)->sun_path);
        acceptor_close(acceptor, NULL);
        close(acceptor->socket);
    }
}

/* ---- Opening ---- */

static void complain_of_accepting(const char *cause)
{
    complain("cannot accept a connection for now: %s", cause);
}

static bool adopt(struct cli *cli, struct tunnel_listeners *listeners, uv_loop_t *loop, int socket)
{
    struct tunnel_listener *listener = &listeners->all[listeners->count];

    *listener =
        (struct tunnel_listener){{socket, complain_of_accepting, .ready = on_ready}, listeners};
    int status = acceptor_open(&listener->acceptor, loop);
    if (status != 0)
        return fail(cli, "cannot watch the listening socket: %s", uv_strerror(status));
    listeners->count++;
    return true;
}

static int socket_option(int socket, int option)
{
    int value = 0;

    (void)getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

static bool inherit(struct cli *cli, struct tunnel_listeners *listeners, uv_loop_t *loop, int count,
                    bool only_local)
{
    if (count < 0)
        return fail(cli, "cannot take the sockets from systemd: %s",
                    count == -ENOTSUP ? "this isokex was built without libsystemd"
                                      : strerror(-count));
    if (count > MAX_PLACES)
        return fail(cli, "systemd passed more than %d sockets; give it fewer", MAX_PLACES);
    listeners->inherited = true;
    for (int socket = FIRST_INHERITED_SOCKET; socket < FIRST_INHERITED_SOCKET + count; socket++) {
        if (socket_option(socket, SO_TYPE) != SOCK_STREAM || !socket_option(socket, SO_ACCEPTCONN))
            return fail(cli,
                        "descriptor %d from systemd is not a listening socket; use "
                        "ListenStream= with Accept=no",
                        socket);
        if ((only_local &&
             !places_require_local(cli, &(struct places){{bound_address(socket)}, 1})) ||
            !adopt(cli, listeners, loop, socket))
            return false;
    }
    return true;
}

/* Whether the path is a socket that a process left behind when it was killed. */
static bool is_abandoned(const struct sockaddr_un *place)
{
    struct stat status;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool abandoned =
        probe >= 0 && lstat(place->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, (const struct sockaddr *)place, sizeof *place) != 0 && errno == ECONNREFUSED;

    if (probe >= 0)
        close(probe);
    return abandoned;
}

/* As address_listen. */
static int listen_at(const struct sockaddr_storage *place)
{
    const struct sockaddr_un *local = (const struct sockaddr_un *)place;

    if (place->ss_family == AF_UNIX && is_abandoned(local))
        unlink(local->sun_path);
    return address_listen((const struct sockaddr *)place, place_size(place));
}

bool tunnel_listeners_open(struct cli *cli, struct tunnel_listeners *listeners, uv_loop_t *loop,
                           const char *text, bool only_local)
{
    int inherited = systemd_count_sockets(), socket = -EADDRNOTAVAIL;
    struct places places;

    if (inherited != 0)
        return inherit(cli, listeners, loop, inherited, only_local);
    if (!text)
        return fail_usage(cli, "%s needs --listen", cli->command);
    if (!places_resolve(cli, &places, text, AI_PASSIVE) ||
        (only_local && !places_require_local(cli, &places)))
        return false;
    /* [::]:PORT and :PORT both mean every address. tcp_listen serves them with one socket, which is
     * for IPv4 alone if the kernel has no IPv6. */
    if (strncmp(text, "[::]:", strlen("[::]:")) == 0)
        text += strlen("[::]");
    if (text[0] == ':')
        return tcp_listen(cli, &socket, text) && adopt(cli, listeners, loop, socket);

    for (size_t i = 0; i < places.count; i++) {
        socket = listen_at(&places.all[i]);
        if (socket >= 0 && !adopt(cli, listeners, loop, socket))
            return false;
        /* localhost also names ::1 on a host that has no IPv6. */
        if (socket < 0 && socket != -EADDRNOTAVAIL && socket != -EAFNOSUPPORT)
            return fail(cli, "cannot listen on %s: %s", text, strerror(-socket));
    }
    return listeners->count > 0 || fail(cli, "cannot listen on %s: %s", text, strerror(-socket));
}
