#include "daemon/link/port.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/acceptor.h"
#include "common/address.h"
#include "daemon/util/log.h"

#define ACCEPTS_PER_TURN 32
#define RETRY_MS 1000

struct port_listener {
    struct acceptor acceptor;
    struct tcp *tcp;
};

_Static_assert(LINK_SOURCE_BYTES == ADDRESS_SOURCE_BYTES, "a link's source is an address's");

static void complain_of_accepting(const char *cause)
{
    log_warning("cannot accept on the link port for now: %s", cause);
}

static void on_connection(struct acceptor *acceptor)
{
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct sockaddr_in6 address = {0};
        uint8_t source[LINK_SOURCE_BYTES];
        int descriptor = acceptor_take(acceptor, &address);

        if (descriptor < 0) {
            acceptor_failed(acceptor, descriptor);
            return;
        }
        address_source(source, (struct sockaddr *)&address);
        tcp_adopt(container_of(acceptor, struct port_listener, acceptor)->tcp, descriptor, source);
    }
}

bool port_adopt(struct link_port *port, int descriptor, struct error *error)
{
    struct sockaddr_in6 address = {0};
    socklen_t size = sizeof address;
    char text[ADDRESS_TEXT_BYTES];
    struct port_listener *listener = malloc(sizeof *listener);

    if (listener)
        *listener = (struct port_listener){
            {descriptor, complain_of_accepting, .ready = on_connection}, port->tcp};
    int status = listener ? acceptor_open(&listener->acceptor, port->tcp->loop) : UV_ENOMEM;
    if (status < 0) {
        free(listener);
        close(descriptor);
        return FAIL(error, 0, "cannot use the link port: %s", uv_strerror(status));
    }

    (void)getsockname(descriptor, (struct sockaddr *)&address, &size);
    address_format(text, sizeof text, (struct sockaddr *)&address);
    log_info("listening for links on %s", text);
    if (port->listener_count == 0)
        memcpy(port->address, text, sizeof text);
    port->listeners[port->listener_count++] = listener;
    return true;
}

/* Returns a descriptor or a negative errno. A port of 0 becomes the one that was chosen. */
static int listen_at(struct sockaddr *address, socklen_t size, uint16_t *port)
{
    in_port_t *port_field = &((struct sockaddr_in *)address)->sin_port; /* In either family. */

    *port_field = htons(*port);
    int descriptor = address_listen(address, size);
    if (descriptor >= 0 && getsockname(descriptor, address, &size) == 0)
        *port = ntohs(*port_field);
    return descriptor;
}

/* The part of --listen that is not bound yet. */
struct pending_port {
    struct link_port *port; /* NULL once the timer has closed, and only a lookup is left. */
    struct address target;
    struct sockaddr_in6 addresses[MAX_LISTENERS];
    size_t address_count; /* 0 until the name has been looked up. */
    int cause;            /* Why the last try failed: a libuv error. */
    uv_timer_t retry;
    uv_getaddrinfo_t lookup;
    bool looking_up;
};

static int look_up(struct pending_port *pending, uv_getaddrinfo_cb done)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};

    return uv_getaddrinfo(pending->port->tcp->loop, &pending->lookup, done, pending->target.host,
                          NULL, &hints);
}

static void keep_addresses(struct pending_port *pending)
{
    for (const struct addrinfo *entry = pending->lookup.addrinfo;
         entry && pending->address_count < MAX_LISTENERS; entry = entry->ai_next) {
        struct sockaddr_in6 address = {0};
        bool is_repeat = false;

        memcpy(&address, entry->ai_addr, earlier(entry->ai_addrlen, sizeof address));
        for (size_t i = 0; i < pending->address_count; i++)
            is_repeat |= memcmp(&pending->addresses[i], &address, sizeof address) == 0;
        if (!is_repeat)
            pending->addresses[pending->address_count++] = address;
    }
    uv_freeaddrinfo(pending->lookup.addrinfo);
}

/* Whether the error may pass, as when the network is still starting. An IPv6 zone whose interface
 * is missing is reported as an unknown name. */
static bool may_come_up(const struct pending_port *pending, int status)
{
    return status == UV_EADDRNOTAVAIL || status == UV_ENODEV || status == UV_EAI_AGAIN ||
           (status == UV_EAI_NONAME && strchr(pending->target.host, '%'));
}

/* Keeps the addresses that could not be bound, and returns the gravest error, or 0. A name may
 * have addresses in a family that this host lacks, and those are dropped. */
static int bind_addresses(struct pending_port *pending)
{
    size_t kept = 0;
    int status = 0;
    struct error error;

    for (size_t i = 0; i < pending->address_count; i++) {
        struct sockaddr_in6 address = pending->addresses[i];
        int result = listen_at((struct sockaddr *)&address, sizeof address, &pending->target.port);

        if (result >= 0 && !port_adopt(pending->port, result, &error))
            result = UV_ENOMEM;
        if (result >= 0 || result == UV_EAFNOSUPPORT)
            continue;
        pending->addresses[kept++] = pending->addresses[i];
        if (status == 0 || may_come_up(pending, status))
            status = result;
    }
    pending->address_count = kept;
    return status || pending->port->listener_count ? status : UV_EAFNOSUPPORT;
}

static void on_retry_closed(uv_handle_t *handle)
{
    struct pending_port *pending = container_of(handle, struct pending_port, retry);

    pending->port = NULL;
    if (!pending->looking_up)
        free(pending);
}

static void stop_trying(struct link_port *port)
{
    if (port->pending)
        uv_close((uv_handle_t *)&port->pending->retry, on_retry_closed);
    port->pending = NULL;
}

static void describe_wait(struct error *sentence, const struct pending_port *pending)
{
    error_set(sentence, 0, "cannot listen on %s yet: %s; trying again each second",
              pending->target.host, uv_strerror(pending->cause));
}

static void note_result(struct pending_port *pending, int status)
{
    struct error sentence;

    if (status == 0) {
        stop_trying(pending->port);
    } else if (status != pending->cause) {
        pending->cause = status;
        describe_wait(&sentence, pending);
        log_warning("%s", sentence.text);
    }
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int status, struct addrinfo *found)
{
    struct pending_port *pending = container_of(lookup, struct pending_port, lookup);

    (void)found;
    pending->looking_up = false;
    keep_addresses(pending);
    if (!pending->port)
        free(pending);
    else if (!uv_is_closing((uv_handle_t *)&pending->retry))
        note_result(pending, status < 0 ? status : bind_addresses(pending));
}

static void on_retry(uv_timer_t *timer)
{
    struct pending_port *pending = container_of(timer, struct pending_port, retry);

    if (pending->address_count)
        note_result(pending, bind_addresses(pending));
    else if (!pending->looking_up)
        pending->looking_up = look_up(pending, on_looked_up) == 0;
}

static int try_now(struct pending_port *pending)
{
    int status = look_up(pending, NULL);

    if (status < 0)
        return status;
    keep_addresses(pending);
    return bind_addresses(pending);
}

/* Returns 0 or a libuv error. */
static int listen_or_wait(struct link_port *port, const struct address *target)
{
    struct pending_port *pending = port->pending = malloc(sizeof *pending);

    if (!pending)
        return UV_ENOMEM;
    *pending = (struct pending_port){.port = port, .target = *target};
    uv_timer_init(port->tcp->loop, &pending->retry);
    uv_timer_start(&pending->retry, on_retry, RETRY_MS, RETRY_MS);

    int status = try_now(pending);
    if (status == UV_EAFNOSUPPORT && strcmp(target->host, "::") == 0) {
        snprintf(pending->target.host, sizeof pending->target.host, "0.0.0.0");
        status = try_now(pending);
    }
    if (status < 0 && !may_come_up(pending, status))
        return status;
    note_result(pending, status);
    return 0;
}

bool port_listen(struct link_port *port, const char *text, struct error *error)
{
    struct address address;
    const char *problem = address_parse(&address, text);

    if (!problem) {
        int status = listen_or_wait(port, &address);

        if (status == 0)
            return true;
        problem = uv_strerror(status);
    }
    return FAIL(error, 0, "cannot listen on %s: %s; give --listen a free address of this host",
                text, problem);
}

/* Silent once any address is bound, since `localhost` names ::1 even where IPv6 is turned off. */
void port_report_health(const struct link_port *port, struct findings *findings)
{
    struct error sentence;

    if (port->pending && port->listener_count == 0) {
        describe_wait(&sentence, port->pending);
        findings_add(&findings->warnings, "%s", sentence.text);
    }
}

static void on_listener_closed(struct acceptor *acceptor)
{
    free(container_of(acceptor, struct port_listener, acceptor));
}

void port_close(struct link_port *port)
{
    stop_trying(port);
    while (port->listener_count) {
        struct acceptor *acceptor = &port->listeners[--port->listener_count]->acceptor;

        acceptor_close(acceptor, on_listener_closed);
        close(acceptor->socket);
    }
}
