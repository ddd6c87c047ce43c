/* Plain TCP for the echo examples. Nothing here is particular to isokex. */
#ifndef ECHO_SOCKET_H
#define ECHO_SOCKET_H

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline _Noreturn void quit(const char *message)
{
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static inline struct sockaddr_in address_of(const char *host, const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    address.sin_port = htons((uint16_t)strtoul(port, NULL, 10));
    if (inet_pton(AF_INET, host, &address.sin_addr) != 1)
        quit("that is not an IPv4 address");
    return address;
}

static inline int connect_to(const char *host, const char *port)
{
    struct sockaddr_in address = address_of(host, port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        quit(strerror(errno));
    return fd;
}

static inline int listen_on(const char *host, const char *port)
{
    struct sockaddr_in address = address_of(host, port);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, 16) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        quit(strerror(errno));
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("listening on port %u\n", ntohs(address.sin_port));
    return fd;
}

#endif
