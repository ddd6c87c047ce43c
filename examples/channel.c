#include "channel.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define KEY_SIZE crypto_secretstream_xchacha20poly1305_KEYBYTES
#define OVERHEAD crypto_secretstream_xchacha20poly1305_ABYTES

static bool send_all(int fd, const uint8_t *bytes, size_t size)
{
    return send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_all(int fd, uint8_t *bytes, size_t size)
{
    return recv(fd, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

/* Each direction gets its own half of the secret, so that an attacker cannot send a record back to
 * its sender. */
static bool start_streams(struct echo_channel *channel, enum isokex_role role,
                          const uint8_t *secret)
{
    const uint8_t *ours = secret + (role == ISOKEX_INITIATOR ? 0 : KEY_SIZE);
    const uint8_t *theirs = secret + (role == ISOKEX_INITIATOR ? KEY_SIZE : 0);
    uint8_t header[crypto_secretstream_xchacha20poly1305_HEADERBYTES];
    crypto_secretstream_xchacha20poly1305_init_push(&channel->sending, header, ours);
    return send_all(channel->fd, header, sizeof header) &&
           receive_all(channel->fd, header, sizeof header) &&
           crypto_secretstream_xchacha20poly1305_init_pull(&channel->receiving, header, theirs) ==
               0;
}

bool channel_open(struct echo_channel *channel, isokex *client, enum isokex_role role, int fd,
                  const char *peer)
{
    static const char context[] = "echo example 1";
    struct isokex_options options = isokex_defaults();
    options.context = context;
    options.context_size = sizeof context - 1;
    options.length = 2 * KEY_SIZE;
    options.timeout_ms = 30000;

    channel->fd = fd;
    isokex_call *call = isokex_handshake(client, role, fd, fd, peer, &options);
    const struct isokex_key *key = isokex_result_key(call);
    bool open = key && start_streams(channel, role, key->secret.data);
    if (open)
        snprintf(channel->peer, sizeof channel->peer, "%s", key->peer);
    else
        fprintf(stderr, "%s\n", key ? "the other side hung up" : isokex_error(call));
    isokex_free(call);
    return open;
}

bool channel_send(struct echo_channel *channel, const uint8_t *bytes, size_t size)
{
    uint8_t record[2 + CHANNEL_MAX_RECORD + OVERHEAD] = {(uint8_t)(size >> 8), (uint8_t)size};
    return size <= CHANNEL_MAX_RECORD &&
           crypto_secretstream_xchacha20poly1305_push(&channel->sending, record + 2, NULL, bytes,
                                                      size, NULL, 0, 0) == 0 &&
           send_all(channel->fd, record, 2 + size + OVERHEAD);
}

ssize_t channel_receive(struct echo_channel *channel, uint8_t bytes[CHANNEL_MAX_RECORD])
{
    uint8_t record[CHANNEL_MAX_RECORD + OVERHEAD];
    if (!receive_all(channel->fd, record, 2))
        return -1;
    size_t size = (size_t)record[0] << 8 | record[1];
    if (size > CHANNEL_MAX_RECORD || !receive_all(channel->fd, record, size + OVERHEAD) ||
        crypto_secretstream_xchacha20poly1305_pull(&channel->receiving, bytes, NULL, NULL, record,
                                                   size + OVERHEAD, NULL, 0) != 0)
        return -1;
    return (ssize_t)size;
}

void channel_close(struct echo_channel *channel)
{
    close(channel->fd);
    sodium_memzero(channel, sizeof *channel);
}
