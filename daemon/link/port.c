/* The link port. It accepts by hand: libuv would overwrite an inherited backlog, accept without a
 * bound in one turn, and drop connections silently when descriptors run out. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/address.h"
#include "daemon/link/tcp.h"
#include "daemon/util/log.h"

#define ACCEPTS_PER_TURN 32
#define PAUSE_MS 100
#define RETRY_MS 1000

struct listener {
    struct tcp *tcp;
    int descriptor;
    uv_poll_t poll;
    uv_timer_t pause;
};

/* An IPv4 address, or the /64 that one IPv6 host can fill. */
static void source_of(uint8_t source[LINK_SOURCE_BYTES], const struct sockaddr_in6 *address)
{
    memset(source, 0, LINK_SOURCE_BYTES);
    if (address->sin6_family == AF_INET)
        memcpy(source + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
    else if (IN6_IS_ADDR_V4MAPPED(&address->sin6_addr))
        memcpy(source + 12, address->sin6_addr.s6_addr + 12, 4);
    else
        memcpy(source, address->sin6_addr.s6_addr, 8);
}

static void on_readable(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    uv_poll_start(&container_of(timer, struct listener, pause)->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    struct listener *listener = container_of(poll, struct listener, poll);

    (void)events;
    for (int i = 0; status == 0 && i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_in6 address = {0};
        socklen_t size = sizeof address;
        uint8_t source[LINK_SOURCE_BYTES];
        int descriptor = accept4(listener->descriptor, (struct sockaddr *)&address, &size,
                                 SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (descriptor >= 0) {
            source_of(source, &address);
            tcp_adopt(listener->tcp, descriptor, source);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            status = -errno;
        }
    }
    if (status < 0) {
        log_warning("cannot accept on the link port for now: %s", uv_strerror(status));
        uv_poll_stop(poll);
        uv_timer_start(&listener->pause, on_pause_over, PAUSE_MS, 0);
    }
}

bool tcp_adopt_listener(struct tcp *tcp, int descriptor, struct error *error)
{
    struct sockaddr_in6 address = {0};
    socklen_t size = sizeof address;
    char text[ADDRESS_TEXT_BYTES];
    struct listener *listener = malloc(sizeof *listener);
    int status = listener ? uv_poll_init(tcp->loop, &listener->poll, descriptor) : UV_ENOMEM;

    if (status < 0) {
        free(listener);
        close(descriptor);
        return FAIL(error, 0, "cannot use the link port: %s", uv_strerror(status));
    }
    listener->tcp = tcp;
    listener->descriptor = descriptor;
    uv_timer_init(tcp->loop, &listener->pause);
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);

    (void)getsockname(descriptor, (struct sockaddr *)&address, &size);
    address_format(text, sizeof text, (struct sockaddr *)&address);
    log_info("listening for links on %s", text);
    if (tcp->listener_count == 0)
        memcpy(tcp->listening, text, sizeof text);
    tcp->listeners[tcp->listener_count++] = listener;
    return true;
}

/* Returns a descriptor or a negative errno. A port of 0 becomes the one that was chosen. */
static int listen_at(struct sockaddr *address, socklen_t size, uint16_t *port)
{
    const int yes = 1, no = 0;
    in_port_t *port_field = &((struct sockaddr_in *)address)->sin_port; /* In either family. */
    int descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (descriptor < 0)
        return -errno;
    *port_field = htons(*port);
    (void)setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (address->sa_family ==
        AF_INET6) /* [::] means both families, whatever the system's default. */
        (void)setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(descriptor, address, size) < 0 || listen(descriptor, SOMAXCONN) < 0 ||
        getsockname(descriptor, address, &size) < 0) {
        int cause = errno;

        close(descriptor);
        return -cause;
    }
    *port = ntohs(*port_field);
    return descriptor;
}

/* The part of --listen that is not bound yet. */
struct pending_port {
    struct tcp *tcp; /* NULL once its timer has closed, when only a lookup keeps it alive. */
    struct address target;
    struct sockaddr_in6 addresses[MAX_LISTENERS];
    size_t address_count; /* 0 until the name has been looked up. */
    int cause;            /* Why the last try failed: a libuv error. */
    uv_timer_t retry;
    uv_getaddrinfo_t lookup;
    bool looking_up;
};

static int look_up(struct pending_port *port, uv_getaddrinfo_cb done)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};

    return uv_getaddrinfo(port->tcp->loop, &port->lookup, done, port->target.host, NULL, &hints);
}

static void keep_addresses(struct pending_port *port)
{
    for (const struct addrinfo *entry = port->lookup.addrinfo;
         entry && port->address_count < MAX_LISTENERS; entry = entry->ai_next) {
        struct sockaddr_in6 address = {0};
        bool is_repeat = false;

        memcpy(&address, entry->ai_addr, earlier(entry->ai_addrlen, sizeof address));
        for (size_t i = 0; i < port->address_count; i++)
            is_repeat |= memcmp(&port->addresses[i], &address, sizeof address) == 0;
        if (!is_repeat)
            port->addresses[port->address_count++] = address;
    }
    uv_freeaddrinfo(port->lookup.addrinfo);
}

/* The network may still be starting. A zone whose interface is missing reads as an unknown name. */
static bool may_come_up(const struct pending_port *port, int status)
{
    return status == UV_EADDRNOTAVAIL || status == UV_ENODEV || status == UV_EAI_AGAIN ||
           (status == UV_EAI_NONAME && strchr(port->target.host, '%'));
}

/* Keeps the addresses that could not be bound, and returns the gravest error, or 0. A name may
 * have addresses in a family that this host lacks, and those are dropped. */
static int bind_addresses(struct pending_port *port)
{
    size_t kept = 0;
    int status = 0;
    struct error error;

    for (size_t i = 0; i < port->address_count; i++) {
        struct sockaddr_in6 address = port->addresses[i];
        int result = listen_at((struct sockaddr *)&address, sizeof address, &port->target.port);

        if (result >= 0 && !tcp_adopt_listener(port->tcp, result, &error))
            result = UV_ENOMEM;
        if (result >= 0 || result == UV_EAFNOSUPPORT)
            continue;
        port->addresses[kept++] = port->addresses[i];
        if (status == 0 || may_come_up(port, status))
            status = result;
    }
    port->address_count = kept;
    return status || port->tcp->listener_count ? status : UV_EAFNOSUPPORT;
}

static void on_retry_closed(uv_handle_t *handle)
{
    struct pending_port *port = container_of(handle, struct pending_port, retry);

    port->tcp = NULL;
    if (!port->looking_up)
        free(port);
}

static void stop_trying(struct tcp *tcp)
{
    if (tcp->pending)
        uv_close((uv_handle_t *)&tcp->pending->retry, on_retry_closed);
    tcp->pending = NULL;
}

static void describe_wait(struct error *sentence, const struct pending_port *port)
{
    error_set(sentence, 0, "cannot listen on %s yet: %s; trying again each second",
              port->target.host, uv_strerror(port->cause));
}

static void note_result(struct pending_port *port, int status)
{
    struct error sentence;

    if (status == 0) {
        stop_trying(port->tcp);
    } else if (status != port->cause) {
        port->cause = status;
        describe_wait(&sentence, port);
        log_warning("%s", sentence.text);
    }
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *found)
{
    struct pending_port *port = container_of(lookup, struct pending_port, lookup);

    (void)found;
    port->looking_up = false;
    keep_addresses(port);
    if (!port->tcp)
        free(port);
    else if (!uv_is_closing((uv_handle_t *)&port->retry))
        note_result(port, status < 0 ? status : bind_addresses(port));
}

static void on_retry(uv_timer_t *timer)
{
    struct pending_port *port = container_of(timer, struct pending_port, retry);

    if (port->address_count)
        note_result(port, bind_addresses(port));
    else if (!port->looking_up)
        port->looking_up = look_up(port, on_looked_up) == 0;
}

static int try_now(struct pending_port *port)
{
    int status = look_up(port, NULL);

    if (status < 0)
        return status;
    keep_addresses(port);
    return bind_addresses(port);
}

/* Returns 0 or a libuv error. */
static int listen_or_wait(struct tcp *tcp, const struct address *target)
{
    struct pending_port *port = tcp->pending = malloc(sizeof *port);

    if (!port)
        return UV_ENOMEM;
    *port = (struct pending_port){.tcp = tcp, .target = *target};
    uv_timer_init(tcp->loop, &port->retry);
    uv_timer_start(&port->retry, on_retry, RETRY_MS, RETRY_MS);

    int status = try_now(port);
    if (status == UV_EAFNOSUPPORT && strcmp(target->host, "::") == 0) {
        snprintf(port->target.host, sizeof port->target.host, "0.0.0.0");
        status = try_now(port);
    }
    if (status < 0 && !may_come_up(port, status))
        return status;
    note_result(port, status);
    return 0;
}

bool tcp_listen(struct tcp *tcp, const char *text, struct error *error)
{
    struct address address;
    const char *problem = address_parse(&address, text);

    if (!problem) {
        int status = listen_or_wait(tcp, &address);

        if (status == 0)
            return true;
        problem = uv_strerror(status);
    }
    return FAIL(error, 0, "cannot listen on %s: %s; give --listen a free address of this host",
                text, problem);
}

/* With one address bound it says nothing: `localhost` names ::1 even where IPv6 is turned off. */
void tcp_report_health(const struct tcp *tcp, struct findings *findings)
{
    struct error sentence;

    if (tcp->pending && tcp->listener_count == 0) {
        describe_wait(&sentence, tcp->pending);
        findings_add(&findings->warnings, "%s", sentence.text);
    }
}

static void on_pause_closed(uv_handle_t *handle)
{
    free(container_of(handle, struct listener, pause));
}

static void on_poll_closed(uv_handle_t *handle)
{
    uv_close((uv_handle_t *)&container_of(handle, struct listener, poll)->pause, on_pause_closed);
}

void tcp_stop_listening(struct tcp *tcp)
{
    stop_trying(tcp);
    while (tcp->listener_count) {
        struct listener *listener = tcp->listeners[--tcp->listener_count];

        uv_timer_stop(&listener->pause);
        uv_close((uv_handle_t *)&listener->poll, on_poll_closed);
        close(listener->descriptor);
    }
}
