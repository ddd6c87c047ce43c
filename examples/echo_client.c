/* Sends its input to echo_server over an encrypted channel, and prints what comes back.
 *
 *     echo_client PEER IPV4 PORT
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel.h"

static bool converse(struct echo_channel *channel)
{
    uint8_t record[CHANNEL_MAX_RECORD];
    ssize_t size;
    do {
        size = read(STDIN_FILENO, record, sizeof record);
        if (size < 0 || !channel_send(channel, record, (size_t)size) ||
            (size = channel_receive(channel, record)) < 0) {
            fputs("the stream was cut or forged\n", stderr);
            return false;
        }
        fwrite(record, 1, (size_t)size, stdout);
        fflush(stdout);
    } while (size > 0);
    return true;
}

int main(int argc, char **argv)
{
    struct sockaddr_in server = {.sin_family = AF_INET};
    if (argc != 4 || inet_pton(AF_INET, argv[2], &server.sin_addr) != 1) {
        fputs("usage: echo_client PEER IPV4 PORT\n", stderr);
        return 2;
    }
    server.sin_port = htons((uint16_t)strtoul(argv[3], NULL, 10));
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (sodium_init() < 0 || connect(fd, (struct sockaddr *)&server, sizeof server) != 0) {
        perror("cannot connect");
        return 1;
    }

    isokex *client = isokex_open(NULL);
    struct echo_channel channel;
    bool ok = channel_open(&channel, client, ISOKEX_INITIATOR, fd, argv[1]) && converse(&channel);
    channel_close(&channel);
    isokex_close(client);
    return ok ? 0 : 1;
}
