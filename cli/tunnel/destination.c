#include "cli/tunnel/destination.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/io/report.h"
#include "common/clock.h"

#define FRESH_MS 5000   /* A dial has older addresses looked up again, and meanwhile uses them. */
#define USABLE_MS 60000 /* If they are older than this, it waits for the lookup. */

/* For a Unix socket whose backlog is full, which cannot be polled. */
#define BACKLOG_RETRY_MS 10

struct tunnel_dial {
    struct destination *destination;
    dial_callback *done;
    void *owner;
    struct list in_waiting;
    uv_timer_t timer;
    uint64_t deadline;
    size_t first, tried; /* Indexes of the destination's places. */
    const char *cause;   /* Of the last failure. */

    int socket;      /* -1 between attempts. */
    uv_poll_t *poll; /* Allocated for each, since a handle cannot move to another socket. */
};

static void free_handle_data(uv_handle_t *handle)
{
    free(handle->data);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

/* Returns the attempt's socket, or -1. */
static int end_attempt(struct tunnel_dial *dial)
{
    int socket = dial->socket;

    if (dial->poll)
        uv_close((uv_handle_t *)dial->poll, free_handle);
    dial->poll = NULL;
    dial->socket = -1;
    return socket;
}

static void abandon_attempt(struct tunnel_dial *dial)
{
    if (dial->socket >= 0)
        close(end_attempt(dial));
}

void dial_cancel(struct tunnel_dial *dial)
{
    if (!dial)
        return;
    abandon_attempt(dial);
    list_remove(&dial->in_waiting);
    uv_close((uv_handle_t *)&dial->timer, free_handle_data);
}

static void finish(struct tunnel_dial *dial, int socket)
{
    dial_cancel(dial); /* Its memory lasts until the loop has closed the timer. */
    dial->done(dial->owner, socket, dial->cause);
}

static void try_next(uv_timer_t *timer);

static void fail_attempt(struct tunnel_dial *dial, int error)
{
    abandon_attempt(dial);
    dial->cause = strerror(error);
    dial->tried++;
    uv_timer_start(&dial->timer, try_next, 0, 0);
}

static void on_timeout(uv_timer_t *timer)
{
    fail_attempt(timer->data, ETIMEDOUT);
}

static size_t place_to_try(const struct tunnel_dial *dial)
{
    return (dial->first + dial->tried) % dial->destination->places.count;
}

static void succeed(uv_timer_t *timer)
{
    struct tunnel_dial *dial = timer->data;

    dial->destination->preferred = place_to_try(dial);
    finish(dial, end_attempt(dial));
}

static void on_connected(uv_poll_t *poll, int status, int events)
{
    struct tunnel_dial *dial = poll->data;
    int error = EIO, unread = 0;

    (void)events;
    /* A target may have accepted, said why it refuses, and reset, all before we looked. */
    if (status == 0 || (ioctl(dial->socket, FIONREAD, &unread) == 0 && unread > 0)) {
        succeed(&dial->timer);
        return;
    }
    (void)getsockopt(dial->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    fail_attempt(dial, error);
}

/* Returns 0 or an errno, as does the next function. */
static int begin_connecting(struct tunnel_dial *dial, const struct sockaddr_storage *place)
{
    struct sockaddr_storage far_end;

    dial->socket = socket(place->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dial->socket < 0)
        return errno;
    if (connect(dial->socket, (const struct sockaddr *)place, place_size(place)) != 0 &&
        errno != EINPROGRESS)
        return errno;
    /* On loopback the connection is made by now, whatever connect() has said. */
    return getpeername(dial->socket, (struct sockaddr *)&far_end, &(socklen_t){sizeof far_end}) == 0
               ? 0
               : EINPROGRESS;
}

static int await_connection(struct tunnel_dial *dial, uint64_t timeout_ms)
{
    uv_poll_t *poll = malloc(sizeof *poll);
    int status = poll ? uv_poll_init(dial->destination->loop, poll, dial->socket) : UV_ENOMEM;

    if (status != 0) {
        free(poll);
        return -status;
    }
    dial->poll = poll;
    poll->data = dial;
    uv_poll_start(poll, UV_WRITABLE, on_connected);
    uv_timer_start(&dial->timer, on_timeout, timeout_ms, 0);
    return 0;
}

static void attempt(struct tunnel_dial *dial)
{
    const struct places *places = &dial->destination->places;
    const struct sockaddr_storage *place = &places->all[place_to_try(dial)];
    uint64_t time_left = (uint64_t)poll_timeout(dial->deadline);
    int error = begin_connecting(dial, place);

    if (error == 0)
        uv_timer_start(&dial->timer, succeed, 0, 0);
    /* An address that never answers must leave time for the others. */
    if (error == EINPROGRESS)
        error = await_connection(dial, time_left / (places->count - dial->tried));
    if (error == EAGAIN && place->ss_family == AF_UNIX && time_left > 0) {
        abandon_attempt(dial);
        uv_timer_start(&dial->timer, try_next, BACKLOG_RETRY_MS, 0);
    } else if (error != 0) {
        fail_attempt(dial, error);
    }
}

static void try_next(uv_timer_t *timer)
{
    struct tunnel_dial *dial = timer->data;

    list_remove(&dial->in_waiting);
    if (dial->tried < dial->destination->places.count)
        attempt(dial);
    else
        finish(dial, -1);
}

/* ---- Names ---- */

/* If the lookup fails, the addresses from the last one still serve. */
static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *list)
{
    struct destination *destination = container_of(lookup, struct destination, lookup);
    struct places found;

    places_from_list(&found, list);
    uv_freeaddrinfo(list);
    destination->looking_up = false;
    destination->looked_up_at = clock_now_ms();
    if (status == 0 && !(destination->only_local && places_find_exposed(&found)))
        destination->places = found;
    list_for_each_entry(struct tunnel_dial, dial, &destination->waiting, in_waiting) {
        if (status != 0)
            dial->cause = uv_strerror(status);
        list_remove(&dial->in_waiting);
        uv_timer_start(&dial->timer, try_next, 0, 0);
    }
}

static void look_up(struct destination *destination)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    char port[sizeof "65535"];

    snprintf(port, sizeof port, "%u", destination->name.port);
    destination->looking_up = uv_getaddrinfo(destination->loop, &destination->lookup, on_looked_up,
                                             destination->name.host, port, &hints) == 0;
}

struct tunnel_dial *dial_start(struct destination *destination, uint64_t timeout_ms,
                               dial_callback *done, void *owner)
{
    struct tunnel_dial *dial = malloc(sizeof *dial);
    uint64_t now = clock_now_ms();
    uint64_t age = destination->places.count > 0 ? now - destination->looked_up_at : NEVER;

    if (!dial)
        return NULL;
    *dial = (struct tunnel_dial){destination,
                                 done,
                                 owner,
                                 .deadline = now + timeout_ms,
                                 .first = destination->preferred,
                                 .socket = -1,
                                 .cause = "its name was not resolved in time"};
    uv_timer_init(destination->loop, &dial->timer);
    dial->timer.data = dial;
    if (destination->name.host[0] && age > FRESH_MS && !destination->looking_up)
        look_up(destination);
    if (age == NEVER || (destination->looking_up && age > USABLE_MS)) {
        list_append(&destination->waiting, &dial->in_waiting);
        uv_timer_start(&dial->timer, try_next, age == NEVER ? timeout_ms : timeout_ms / 2, 0);
    } else {
        attempt(dial);
    }
    return dial;
}

static bool is_name(const char *host)
{
    return host[0] && !strchr(host, ':') && !inet_aton(host, &(struct in_addr){0});
}

bool destination_open(struct cli *cli, struct destination *destination, uv_loop_t *loop,
                      const char *text, bool only_local)
{
    struct address *name = &destination->name;
    bool is_tcp = !place_is_unix(text) && text[0] != '/';

    *destination = (struct destination){loop, only_local, .looked_up_at = clock_now_ms()};
    if (is_tcp && !tcp_parse(cli, name, text))
        return false;
    if (is_tcp && name->port == 0)
        return fail_usage(cli, "nothing can listen at %s; give its real port", text);
    if (!is_name(name->host))
        name->host[0] = '\0';
    /* A far host's name may not exist yet, as at boot. That fails connections, not the tunnel. */
    if (name->host[0] && !only_local)
        return true;
    return places_resolve(cli, &destination->places, text, 0) &&
           (!only_local || places_require_local(cli, &destination->places));
}
