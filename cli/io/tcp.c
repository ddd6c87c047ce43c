#include "cli/io/tcp.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/io/report.h"

#define CONNECT_TIMEOUT_MS 10000
#define REFUSAL_PATIENCE_MS 3000
#define REFUSAL_PAUSE_MS 50

/* Accepts two forms that address_parse refuses: no host, and any host in brackets, which is what
 * "[$host]:$port" gives in a script. This address is never stored, so no other program sees it. */
bool tcp_parse(struct cli *cli, struct address *address, const char *text)
{
    char plain[sizeof address->host + sizeof ":65535"];
    size_t host_end = strcspn(text, ":]");
    bool needless_brackets = text[0] == '[' && text[host_end] == ']' && text[host_end + 1] == ':';
    bool no_host = strrchr(text, ':') == text;
    int length = needless_brackets
                     ? snprintf(plain, sizeof plain, "%.*s%s", (int)host_end - 1, text + 1,
                                text + host_end + 1)
                     : snprintf(plain, sizeof plain, "%s%s", no_host ? "[::]" : "", text);
    const char *flaw = address_parse(address, (size_t)length < sizeof plain ? plain : text);
    if (flaw)
        return fail_usage(cli, "\"%s\" is not HOST:PORT or [IPv6]:PORT: %s", text, flaw);
    if (no_host)
        address->host[0] = '\0';
    return true;
}

bool check_address(struct cli *cli, const char *address)
{
    return tcp_parse(cli, &(struct address){0}, address);
}

bool tcp_resolve(struct cli *cli, struct addrinfo **list, const char *text, int flags)
{
    struct address address;
    if (!tcp_parse(cli, &address, text))
        return false;
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%u", address.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    int error = getaddrinfo(address.host[0] ? address.host : NULL, port, &hints, list);
    return !error || fail(cli, "cannot resolve %s: %s", text, gai_strerror(error));
}

static int timeout_or(const struct cli *cli, int fallback_ms)
{
    uint64_t timeout = cli->args.number[OPT_TIMEOUT];
    return !timeout ? fallback_ms : timeout > INT32_MAX ? INT32_MAX : (int)timeout;
}

/* Returns 0 or an errno, as listen_on() does. */
static int connect_to(int *fd, const struct addrinfo *place, int timeout_ms)
{
    *fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0)
        return errno;
    int error = connect(*fd, place->ai_addr, place->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
        socklen_t size = sizeof error;
        error = ETIMEDOUT;
        if (poll(&(struct pollfd){*fd, POLLOUT, 0}, 1, timeout_ms) == 1)
            getsockopt(*fd, SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error)
        close(*fd);
    return error;
}

bool tcp_dial(struct cli *cli, int *fd, const char *address, const char *server)
{
    struct addrinfo *list = NULL;
    if (!tcp_resolve(cli, &list, address, 0))
        return false;
    int error = EADDRNOTAVAIL, patience = timeout_or(cli, REFUSAL_PATIENCE_MS);
    for (int waited = 0;; waited += REFUSAL_PAUSE_MS) {
        bool refused = false;
        for (const struct addrinfo *place = list; place && error; place = place->ai_next) {
            error = connect_to(fd, place, timeout_or(cli, CONNECT_TIMEOUT_MS));
            refused = refused || error == ECONNREFUSED;
        }
        if (error && refused)
            error = ECONNREFUSED;
        if (error != ECONNREFUSED || waited >= patience || waited >= REFUSAL_PATIENCE_MS)
            break;
        poll(NULL, 0, REFUSAL_PAUSE_MS);
    }
    freeaddrinfo(list);
    return !error || fail(cli, "cannot connect to %s: %s; is `%s` listening there?", address,
                          strerror(error), server);
}

bool tcp_connect(struct cli *cli, int *fd, const char *address)
{
    return tcp_dial(cli, fd, address, "isokex respond");
}

struct address_text address_text_of(const struct sockaddr_storage *address)
{
    const struct sockaddr_un *local = (const struct sockaddr_un *)address;
    struct address_text result = {""};
    if (address->ss_family == AF_UNIX)
        snprintf(result.text, sizeof result.text, "unix:%.*s", (int)sizeof local->sun_path,
                 local->sun_path);
    else
        address_format(result.text, sizeof result.text, (const struct sockaddr *)address);
    return result;
}

struct sockaddr_storage bound_address(int fd)
{
    struct sockaddr_storage bound = {0};
    (void)getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    return bound;
}

struct address_text bound_address_text(int fd)
{
    struct sockaddr_storage bound = bound_address(fd);
    return address_text_of(&bound);
}

bool tcp_listen(struct cli *cli, int *fd, const char *address)
{
    struct addrinfo *list = NULL;
    if (!tcp_resolve(cli, &list, address, AI_PASSIVE))
        return false;
    /* Without a host, try IPv6's wildcard address first, since it serves IPv4 too. */
    *fd = -EADDRNOTAVAIL;
    for (const struct addrinfo *place = list; place && *fd < 0; place = place->ai_next)
        if (address[0] == ':' && place->ai_family == AF_INET6)
            *fd = address_listen(place->ai_addr, place->ai_addrlen);
    for (const struct addrinfo *place = list; place && *fd < 0; place = place->ai_next)
        *fd = address_listen(place->ai_addr, place->ai_addrlen);
    freeaddrinfo(list);
    return *fd >= 0 || fail(cli, "cannot listen on %s: %s", address, strerror(-*fd));
}

void tcp_announce(int listener)
{
    notice("listening on %s", bound_address_text(listener).text);
}

bool tcp_accept(struct cli *cli, int *fd, int listener)
{
    do {
        if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, timeout_or(cli, -1)) == 0)
            return fail(cli, "timed out: nobody connected within %g s", timeout_or(cli, 0) / 1e3);
        *fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    } while (*fd < 0 && (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR));
    return *fd >= 0 || fail(cli, "cannot accept a connection: %s", strerror(errno));
}
