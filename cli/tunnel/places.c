#include "cli/tunnel/places.h"

#include <sys/un.h>

#include "cli/io/report.h"

#define UNIX_PREFIX "unix:"

bool place_is_unix(const char *text)
{
    return strncmp(text, UNIX_PREFIX, strlen(UNIX_PREFIX)) == 0;
}

socklen_t place_size(const struct sockaddr_storage *place)
{
    return place->ss_family == AF_UNIX    ? sizeof(struct sockaddr_un)
           : place->ss_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                          : sizeof(struct sockaddr_in);
}

void places_from_list(struct places *places, const struct addrinfo *list)
{
    *places = (struct places){0};
    for (; list && places->count < MAX_PLACES; list = list->ai_next) {
        size_t i = 0;

        while (i < places->count && memcmp(&places->all[i], list->ai_addr, list->ai_addrlen) != 0)
            i++;
        if (i == places->count)
            memcpy(&places->all[places->count++], list->ai_addr, list->ai_addrlen);
    }
}

static bool read_unix(struct cli *cli, struct places *places, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (!path[0] || strlen(path) >= sizeof address.sun_path)
        return fail_usage(cli, "a socket's path has 1 to %zu bytes, and \"%s\" has %zu",
                          sizeof address.sun_path - 1, path, strlen(path));
    memcpy(address.sun_path, path, strlen(path));
    *places = (struct places){.count = 1};
    memcpy(places->all, &address, sizeof address);
    return true;
}

bool places_resolve(struct cli *cli, struct places *places, const char *text, int flags)
{
    struct addrinfo *list;

    if (place_is_unix(text))
        return read_unix(cli, places, text + strlen(UNIX_PREFIX));
    if (text[0] == '/')
        return fail_usage(cli, "for a Unix socket, write " UNIX_PREFIX "%s", text);
    if (!tcp_resolve(cli, &list, text, flags))
        return false;
    places_from_list(places, list);
    freeaddrinfo(list);
    return true;
}

static bool is_local(const struct sockaddr_storage *place)
{
    const struct in6_addr *six = &((const struct sockaddr_in6 *)place)->sin6_addr;

    if (place->ss_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)place)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    if (place->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(six) ||
               (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == IN_LOOPBACKNET);
    return place->ss_family == AF_UNIX;
}

const struct sockaddr_storage *places_find_exposed(const struct places *places)
{
    for (size_t i = 0; i < places->count; i++)
        if (!is_local(&places->all[i]))
            return &places->all[i];
    return NULL;
}

bool places_require_local(struct cli *cli, const struct places *places)
{
    const struct sockaddr_storage *exposed = places_find_exposed(places);

    return !exposed ||
           fail_usage(cli,
                      "the tunnel's plain side, %s, is not loopback, so its traffic could "
                      "cross a network unprotected; use 127.0.0.1, [::1] or unix:PATH, "
                      "or give --unsafe-plain",
                      address_text_of(exposed).text);
}
