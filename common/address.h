/* HOST:PORT, where HOST is a name, an IPv4 address, or an IPv6 address in brackets. */
#ifndef ISOKEX_COMMON_ADDRESS_H
#define ISOKEX_COMMON_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

struct address {
    char host[254]; /* Without brackets. */
    uint16_t port;  /* May be 0, which only a listener can use. */
};

/* Returns NULL, or a clause that says what is wrong. */
const char *address_parse(struct address *address, const char *text);

/* The test for an address in a card: the port is not 0, and the host has only the characters of a
 * name or an IP address. It passes hosts such as "a..b", because released versions stored them. */
bool address_fits_card(const char *text);

/* Writes an IPv4 or IPv6 socket address as address_parse reads it. */
void address_format(char *text, size_t size, const struct sockaddr *address);

#define ADDRESS_SOURCE_BYTES 16

/* What stands for one host in a limit: an IPv4 address, or the /64 that one IPv6 host can fill.
 * Zeros for any other family. */
void address_source(uint8_t source[ADDRESS_SOURCE_BYTES], const struct sockaddr *address);

/* A non-blocking TCP socket that listens there, or a negative errno. [::] means both families,
 * whatever the system's default. */
int address_listen(const struct sockaddr *address, socklen_t size);

#endif
