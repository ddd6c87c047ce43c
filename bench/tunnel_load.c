/* The two ends of the load in bench/tunnel.py, on 127.0.0.1.
 *
 *     tunnel_load target                     prints its port, and serves until it is killed
 *     tunnel_load connections PORT SECONDS   prints connections a second, each with one byte echoed
 *     tunnel_load bulk PORT SECONDS          prints the MB a second that the target got on one
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"

#define CLIENTS 8
#define ECHO 'e'
#define BLOCK_BYTES (256 * 1024)

static struct sockaddr_in address = {.sin_family = AF_INET};
static uint64_t deadline_ns;
static _Atomic uint64_t completed;

static void require(bool ok, const char *what)
{
    if (!ok) {
        perror(what);
        exit(1);
    }
}

/* Echoes a first byte that asks for it. Otherwise it counts to the end, and answers with the count.
 */
static void *serve(void *listener)
{
    char block[BLOCK_BYTES];

    for (int client; (client = accept(*(int *)listener, NULL, NULL)) >= 0; close(client)) {
        uint64_t total = 0;
        ssize_t size = read(client, block, sizeof block);

        if (size == 1 && block[0] == ECHO) {
            if (write(client, block, 1) == 1)
                recv(client, block, 1, 0);
            continue;
        }
        for (; size > 0; size = read(client, block, sizeof block))
            total += (uint64_t)size;
        send(client, &total, sizeof total, MSG_NOSIGNAL);
    }
    return NULL;
}

static void run_threads(void *(*run)(void *), void *argument, int count)
{
    pthread_t threads[4 * CLIENTS];

    for (int i = 0; i < count; i++)
        require(pthread_create(&threads[i], NULL, run, argument) == 0, "thread");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void be_target(void)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    require(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                listen(listener, 1024) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) ==
                    0,
            "listen");
    printf("%u\n", ntohs(address.sin_port));
    fflush(stdout);
    run_threads(serve, &listener, 4 * CLIENTS);
}

static int dial(void)
{
    int server = socket(AF_INET, SOCK_STREAM, 0);

    require(connect(server, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    return server;
}

static void *connect_repeatedly(void *unused)
{
    for (char byte = ECHO; clock_now_ns() < deadline_ns; completed++) {
        int server = dial();

        require(write(server, &byte, 1) == 1 && read(server, &byte, 1) == 1 && byte == ECHO,
                "echo");
        close(server);
    }
    return unused;
}

static void send_bulk(void)
{
    static char block[BLOCK_BYTES];
    int server = dial();
    uint64_t counted = 0;

    for (; clock_now_ns() < deadline_ns; completed += sizeof block)
        require(write(server, block, sizeof block) == sizeof block, "write");
    shutdown(server, SHUT_WR);
    require(recv(server, &counted, sizeof counted, MSG_WAITALL) == sizeof counted &&
                counted == completed,
            "the target's count");
}

int main(int argc, char **argv)
{
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (argc != 4) {
        be_target();
        return 1;
    }

    bool bulk = strcmp(argv[1], "bulk") == 0;
    uint64_t start_ns = clock_now_ns();
    address.sin_port = htons((uint16_t)strtoul(argv[2], NULL, 10));
    deadline_ns = start_ns + (uint64_t)(strtod(argv[3], NULL) * 1e9);
    if (bulk)
        send_bulk();
    else
        run_threads(connect_repeatedly, NULL, CLIENTS);
    printf("%f\n", (double)completed * (bulk ? 1e3 : 1e9) / (double)(clock_now_ns() - start_ns));
    return 0;
}
