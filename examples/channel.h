/* An encrypted channel on a connected socket: one isokex handshake, then libsodium's secretstream
 * in each direction. */
#ifndef CHANNEL_H
#define CHANNEL_H

#include <isokex.h>
#include <sodium.h>
#include <sys/types.h>

#define CHANNEL_MAX_RECORD 4096

struct channel {
    int fd;
    char peer[64];
    crypto_secretstream_xchacha20poly1305_state sending, receiving;
};

/* A responder's `peer` may be NULL. Prints the reason for a failure. */
bool channel_open(struct channel *channel, isokex *client, enum isokex_role role, int fd,
                  const char *peer);

/* An empty record ends the stream, so that the receiver can tell an end from a cut. */
bool channel_send(struct channel *channel, const uint8_t *bytes, size_t size);

/* The record's size, or -1 if the stream was cut or forged. */
ssize_t channel_receive(struct channel *channel, uint8_t bytes[CHANNEL_MAX_RECORD]);

void channel_close(struct channel *channel);

#endif
