#include "cli/tunnel/proxy_header.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

#define SIGNATURE "\r\n\r\n\0\r\nQUIT\n"
#define FIXED_BYTES 16

enum {
    VERSION_2_PROXIED = 0x21,
    FAMILY_UNKNOWN = 0x00,
    TCP_OVER_IPV4 = 0x11,
    TCP_OVER_IPV6 = 0x21,
    TYPE_PEER_NAME = 0xe0, /* The first of the types that are left to applications. */
};

struct proxied_end {
    uint8_t family;
    const uint8_t *address;
    size_t address_size;
    in_port_t port;
};

/* A listener on [::] sees IPv4 clients as mapped addresses. Targets want them as IPv4. */
static struct proxied_end end_of(const struct sockaddr_storage *place)
{
    const struct sockaddr_in *four = (const struct sockaddr_in *)place;
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)place;

    if (place->ss_family == AF_INET)
        return (struct proxied_end){TCP_OVER_IPV4, (const uint8_t *)&four->sin_addr, 4,
                                    four->sin_port};
    if (place->ss_family != AF_INET6)
        return (struct proxied_end){.family = FAMILY_UNKNOWN};
    if (IN6_IS_ADDR_V4MAPPED(&six->sin6_addr))
        return (struct proxied_end){TCP_OVER_IPV4, six->sin6_addr.s6_addr + 12, 4, six->sin6_port};
    return (struct proxied_end){TCP_OVER_IPV6, six->sin6_addr.s6_addr, 16, six->sin6_port};
}

static void append(struct proxy_header *header, const void *bytes, size_t size)
{
    memcpy(header->bytes + header->size, bytes, size);
    header->size += size;
}

struct proxy_header proxy_header_for(const struct sockaddr_storage *from,
                                     const struct sockaddr_storage *to, const char *peer)
{
    struct proxied_end source = end_of(from), target = end_of(to);
    bool has_addresses = source.family != FAMILY_UNKNOWN && source.family == target.family;
    uint8_t name_size = (uint8_t)strnlen(peer, NAME_MAX_LENGTH);
    struct proxy_header header = {0};

    append(&header, SIGNATURE, sizeof SIGNATURE - 1);
    append(&header,
           (uint8_t[]){VERSION_2_PROXIED, has_addresses ? source.family : FAMILY_UNKNOWN, 0, 0}, 4);
    if (has_addresses) {
        append(&header, source.address, source.address_size);
        append(&header, target.address, target.address_size);
        append(&header, &source.port, sizeof source.port);
        append(&header, &target.port, sizeof target.port);
    }
    append(&header, (uint8_t[]){TYPE_PEER_NAME, 0, name_size}, 3);
    append(&header, peer, name_size);
    header.bytes[FIXED_BYTES - 1] =
        (uint8_t)(header.size - FIXED_BYTES); /* The length's low byte. */
    return header;
}
