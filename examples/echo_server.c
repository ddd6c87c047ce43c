/* Echoes what its clients send, one client at a time, over an encrypted channel.
 *
 *     echo_server IPV4 PORT        port 0 picks a free one
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "channel.h"

static void serve(isokex *client, int fd)
{
    struct echo_channel channel;
    uint8_t record[CHANNEL_MAX_RECORD];
    if (channel_open(&channel, client, ISOKEX_RESPONDER, fd, NULL)) {
        printf("serving %s\n", channel.peer);
        fflush(stdout);
        ssize_t size;
        while ((size = channel_receive(&channel, record)) >= 0)
            if (!channel_send(&channel, record, (size_t)size) || size == 0)
                break;
    }
    channel_close(&channel);
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    if (argc != 3 || inet_pton(AF_INET, argv[1], &address.sin_addr) != 1) {
        fputs("usage: echo_server IPV4 PORT\n", stderr);
        return 2;
    }
    address.sin_port = htons((uint16_t)strtoul(argv[2], NULL, 10));
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (sodium_init() < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 16) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        perror("cannot listen");
        return 1;
    }
    printf("listening on port %u\n", ntohs(address.sin_port));
    fflush(stdout);

    isokex *client = isokex_open(NULL);
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0;)
        serve(client, fd);
    perror("cannot accept");
    isokex_close(client);
    return 1;
}
