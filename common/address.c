#include "common/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define HOST_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "._-"
#define MAX_LABEL_LENGTH 63

/* Labels between dots, with an optional final dot. No top-level domain is a number, so a host that
 * ends in one must be an IPv4 address, in any form that the resolver takes. */
static bool is_name_or_ipv4(const char *text)
{
    struct in_addr parsed;

    if (text[strspn(text, HOST_CHARACTERS)])
        return false;
    for (const char *label = text;;) {
        size_t length = strcspn(label, ".");

        if (length == 0 || length > MAX_LABEL_LENGTH)
            return false;
        if (!label[length] || !label[length + 1])
            return label == text || strspn(label, DIGITS) < length || inet_aton(text, &parsed);
        label += length + 1;
    }
}

static bool is_zone(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isgraph((unsigned char)*c) || strchr("[]%/:", *c))
            return false;
    return *text;
}

/* The address may end in a zone, as in fe80::1%eth0. */
static bool is_ipv6(const char *text)
{
    char bare[INET6_ADDRSTRLEN] = "";
    size_t length = strcspn(text, "%");
    struct in6_addr parsed;

    if (length >= sizeof bare || (text[length] && !is_zone(text + length + 1)))
        return false;
    memcpy(bare, text, length);
    return inet_pton(AF_INET6, bare, &parsed) == 1;
}

/* Reads the port, and measures the host without its brackets. Returns as address_parse does. */
static const char *split(size_t *host_length, uint16_t *port, const char *text)
{
    const char *colon = strrchr(text, ':');
    bool bracketed = *text == '[';

    if (!colon || strchr(colon, ']'))
        return "it has no port; write HOST:PORT";
    const char *digits = colon + 1;
    if (!*digits || digits[strspn(digits, DIGITS)] || strtoul(digits, NULL, 10) > UINT16_MAX)
        return "the port is not a number up to 65535";
    *port = (uint16_t)strtoul(digits, NULL, 10);

    if (bracketed && colon[-1] != ']')
        return "the bracket is not closed; write [ADDRESS]:PORT";
    *host_length = (size_t)(colon - text) - (bracketed ? 2 : 0);
    return *host_length ? NULL
                        : "it has no host; write HOST:PORT, or [::]:PORT to listen everywhere";
}

const char *address_parse(struct address *address, const char *text)
{
    bool bracketed = *text == '[';
    size_t length;
    const char *flaw = split(&length, &address->port, text);

    if (flaw)
        return flaw;
    if (length >= sizeof address->host)
        return "the host is too long";
    memcpy(address->host, text + bracketed, length);
    address->host[length] = '\0';

    if (bracketed)
        return is_ipv6(address->host) ? NULL : "what is in brackets is not an IPv6 address";
    if (is_ipv6(address->host))
        return "an IPv6 address needs brackets; write [ADDRESS]:PORT";
    return is_name_or_ipv4(address->host) ? NULL : "the host is neither a name nor an IP address";
}

bool address_fits_card(const char *text)
{
    bool bracketed = *text == '[';
    size_t length;
    uint16_t port;

    return !split(&length, &port, text) && port != 0 &&
           strspn(text + bracketed, bracketed ? HOST_CHARACTERS ":%" : HOST_CHARACTERS) == length;
}

void address_format(char *text, size_t size, const struct sockaddr *address)
{
    bool six = address->sa_family == AF_INET6;
    char host[INET6_ADDRSTRLEN + IF_NAMESIZE] = "", port[sizeof "65535"] = "";

    /* Unlike inet_ntop, this adds the zone. */
    (void)getnameinfo(address, six ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in), host,
                      sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, size, six ? "[%s]:%s" : "%s:%s", host, port);
}

void address_source(uint8_t source[ADDRESS_SOURCE_BYTES], const struct sockaddr *address)
{
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)address;

    memset(source, 0, ADDRESS_SOURCE_BYTES);
    if (address->sa_family == AF_INET)
        memcpy(source + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
    else if (address->sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&six->sin6_addr))
        memcpy(source + 12, six->sin6_addr.s6_addr + 12, 4);
    else if (address->sa_family == AF_INET6)
        memcpy(source, six->sin6_addr.s6_addr, 8);
}

int address_listen(const struct sockaddr *address, socklen_t size)
{
    int listener = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (listener < 0)
        return -errno;
    (void)setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->sa_family == AF_INET6)
        (void)setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(listener, address, size) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    int cause = errno;
    close(listener);
    return -cause;
}
