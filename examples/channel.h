/* An encrypted channel on a connected socket: one isokex handshake, then libsodium's secretstream
 * in each direction. */
#ifndef CHANNEL_H
#define CHANNEL_H

#include <isokex.h>
#include <sodium.h>
#include <sys/types.h>

#define CHANNEL_MAX_RECORD 4096

struct echo_channel {
    int fd;
    char peer[64];
    crypto_secretstream_xchacha20poly1305_state sending, receiving;
};

/* Runs the handshake. A responder's `peer` may be NULL, to accept any peer. On failure, prints the
 * reason. */
bool channel_open(struct echo_channel *channel, isokex *client, enum isokex_role role, int fd,
                  const char *peer);

/* End the stream with an empty record, so that the receiver can tell its end from a connection that
 * was cut. */
bool channel_send(struct echo_channel *channel, const uint8_t *bytes, size_t size);

/* Returns the record's size, or -1 if the stream was cut or forged. */
ssize_t channel_receive(struct echo_channel *channel, uint8_t bytes[CHANNEL_MAX_RECORD]);

void channel_close(struct echo_channel *channel);

#endif
