/* Both ends of libisokex-tls in one process, for test_tls.py. The client's daemon is alice, who
 * also knows a carol, and the server's is bob.
 *
 *     tls_driver SCENE ALICE_SOCKET BOB_SOCKET
 */
#include <isokex-tls.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/need.h"
#include "tests/support/wrap.h"

#define EXPECT(condition) need(condition, "not so: " #condition)
#define PAIRS 16

static const char *socket_paths[2];
static isokex_tls *ends[2]; /* By role. */

/* ---- Allocations of the two libraries: the one that this counts down to fails. ---- */

static long allocations_left = -1;

static bool allocation_fails(void)
{
    return allocations_left >= 0 && allocations_left-- == 0;
}

WRAP(void *, malloc, size_t size)
{
    return allocation_fails() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return allocation_fails() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, void *old, size_t size)
{
    return allocation_fails() ? NULL : __real_realloc(old, size);
}

WRAP(char *, strdup, const char *text)
{
    return allocation_fails() ? NULL : __real_strdup(text);
}

static void open_ends(struct isokex_tls_options options)
{
    for (enum isokex_role role = ISOKEX_INITIATOR; role <= ISOKEX_RESPONDER; role++) {
        options.socket_path = socket_paths[role];
        ends[role] = isokex_tls_open(role, &options);
    }
}

static void close_ends(void)
{
    isokex_tls_close(ends[0]);
    isokex_tls_close(ends[1]);
}

/* ---- From an event loop ---- */

struct tls_pair {
    isokex_tls_connection *client, *server;
};

static struct tls_pair connect_pair(const char *peer, const char *pattern)
{
    int sockets[2];

    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0);
    struct tls_pair pair = {isokex_tls_start(ends[0], sockets[0], peer),
                            isokex_tls_start(ends[1], sockets[1], pattern)};
    for (int untold = !!pair.client + !!pair.server; untold > 0;) {
        struct pollfd ready[] = {{isokex_tls_fd(ends[0]), POLLIN, 0},
                                 {isokex_tls_fd(ends[1]), POLLIN, 0}};

        EXPECT(poll(ready, 2, -1) > 0);
        for (int i = 0; i < 2; i++) {
            if (!ready[i].revents)
                continue;
            isokex_tls_process(ends[i]);
            for (isokex_tls_connection *news; (news = isokex_tls_next(ends[i]));) {
                EXPECT(isokex_tls_result(news) != ISOKEX_PENDING);
                untold -= !isokex_tls_data(news);
                isokex_tls_set_data(news, news);
            }
        }
    }
    return pair;
}

static bool is_open(struct tls_pair pair)
{
    return isokex_tls_result(pair.client) == ISOKEX_OK &&
           isokex_tls_result(pair.server) == ISOKEX_OK;
}

static bool has_failed(const isokex_tls_connection *connection, enum isokex_code code,
                       const char *words)
{
    return isokex_tls_result(connection) == code && strstr(isokex_tls_error(connection), words) &&
           !isokex_tls_ssl(connection) && !isokex_tls_peer(connection) &&
           !isokex_tls_details(connection);
}

static void scene_loop(void)
{
    char byte;

    open_ends(isokex_tls_defaults());
    struct tls_pair first = connect_pair("bob", NULL), second = connect_pair("bob", "a*");
    EXPECT(is_open(first) && is_open(second) && !isokex_tls_error(first.client)[0]);
    EXPECT(!strcmp(isokex_tls_peer(first.client), "bob") &&
           !strcmp(isokex_tls_peer(second.server), "alice"));
    EXPECT(isokex_tls_details(first.server)->handshakes == 1 &&
           isokex_tls_details(second.server)->handshakes == 0);
    EXPECT(!strcmp(isokex_tls_details(second.client)->suite, "x25519+mlkem768"));

    SSL *client = isokex_tls_ssl(second.client), *server = isokex_tls_ssl(second.server);
    EXPECT(SSL_get_error(server, SSL_read(server, &byte, 1)) == SSL_ERROR_WANT_READ);
    EXPECT(SSL_write(client, "!", 1) == 1 &&
           poll(&(struct pollfd){SSL_get_fd(server), POLLIN, 0}, 1, 0) == 1);
    EXPECT(SSL_read(server, &byte, 1) == 1 && byte == '!');

    /* Freeing is a cut, and writing to a closed socket raises no SIGPIPE. */
    isokex_tls_free(second.client);
    EXPECT(SSL_get_error(server, SSL_read(server, &byte, 1)) == SSL_ERROR_SSL);
    isokex_tls_free(first.client);
    EXPECT(SSL_write(isokex_tls_ssl(first.server), "!", 1) < 0);

    /* The key that both ends hold serves neither another pattern nor another peer at the same
     * server. */
    EXPECT(has_failed(connect_pair("bob", "web-*").server, ISOKEX_DENIED, "does not match"));
    EXPECT(has_failed(connect_pair("carol", NULL).server, ISOKEX_HANDSHAKE_FAILED,
                      "not a known peer"));

    EXPECT(has_failed(connect_pair("nobody", NULL).client, ISOKEX_NOT_FOUND, "nobody"));
    EXPECT(has_failed(connect_pair(NULL, NULL).client, ISOKEX_INVALID, "the peer must"));
    EXPECT(is_open(connect_pair("bob", "alice")));
    EXPECT(isokex_tls_next_renewal(ends[0], "bob") == -1); /* The hosts are pinned. */
    EXPECT(
        has_failed(isokex_tls_start_renewal(ends[1], -1, NULL), ISOKEX_INVALID, "only a client"));
    close_ends();
}

static void scene_misuse(void)
{
    struct isokex_tls_options too_long = isokex_tls_defaults(), later = too_long, unset = {0};

    too_long.key_life_ms = 120001;
    later.reserved = 1;
    const struct {
        const struct isokex_tls_options *options;
        enum isokex_code code;
        const char *words;
    } cases[] = {
        {&too_long, ISOKEX_INVALID, "two minutes"},
        {&later, ISOKEX_INVALID, "later libisokex-tls"},
        {&unset, ISOKEX_INVALID, "isokex_tls_defaults"},
        {NULL, ISOKEX_TRANSPORT, "Bad file descriptor"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        isokex_tls *tls = isokex_tls_open(ISOKEX_RESPONDER, cases[i].options);

        EXPECT(has_failed(isokex_tls_handshake(tls, -1, NULL), cases[i].code, cases[i].words));
        isokex_tls_close(tls);
    }
    EXPECT(has_failed(isokex_tls_handshake(NULL, -1, NULL), ISOKEX_NO_MEMORY, "memory"));
    EXPECT(isokex_tls_fd(NULL) == -1 && !isokex_tls_next(NULL) && !isokex_tls_data(NULL));
    EXPECT(isokex_tls_next_renewal(NULL, "bob") == -1);
    isokex_tls_process(NULL);
    isokex_tls_free(NULL);
    isokex_tls_close(NULL);
}

/* Each allocation of a first connection fails in turn. None may hang it, or spoil the next one. */
static void scene_memory(void)
{
    long failures = 0;

    for (bool fault_was_met = true; fault_was_met; failures++) {
        allocations_left = failures;
        open_ends(isokex_tls_defaults());
        struct tls_pair pair = connect_pair("bob", NULL);
        fault_was_met = allocations_left < 0;
        allocations_left = -1;
        EXPECT(fault_was_met || is_open(pair));
        isokex_tls_free(pair.client);
        isokex_tls_free(pair.server);
        EXPECT(!ends[0] || !ends[1] || is_open(connect_pair("bob", NULL)));
        close_ends();
    }
    EXPECT(failures > 40);
}

/* ---- From blocking threads ---- */

struct tls_party {
    enum isokex_role role;
    int socket;
    pthread_t thread;
    uint32_t handshakes;
};

static pthread_barrier_t all_have_talked;

static void *talk_until_revoked(void *argument)
{
    struct tls_party *party = argument;
    bool is_client = party->role == ISOKEX_INITIATOR;
    isokex_tls_connection *connection =
        isokex_tls_handshake(ends[party->role], party->socket, is_client ? "bob" : NULL);
    SSL *ssl = isokex_tls_ssl(connection);
    char byte;

    EXPECT(ssl && SSL_write(ssl, "!", 1) == 1 && SSL_read(ssl, &byte, 1) == 1 && byte == '!');
    party->handshakes = isokex_tls_details(connection)->handshakes;
    pthread_barrier_wait(&all_have_talked);

    int outcome = SSL_get_error(ssl, SSL_read(ssl, &byte, 1));
    EXPECT(outcome == (is_client ? SSL_ERROR_SSL : SSL_ERROR_SYSCALL));
    EXPECT(isokex_tls_result(connection) == (is_client ? ISOKEX_OK : ISOKEX_REVOKED));
    EXPECT(is_client ||
           (strstr(isokex_tls_error(connection), "removed") && SSL_write(ssl, "!", 1) < 0));
    isokex_tls_free(connection);
    return NULL;
}

/* Once it has printed "open", the test removes alice at bob. */
static void scene_threads(void)
{
    struct tls_party parties[2 * PAIRS];
    uint32_t handshakes = 0;
    int sockets[2];

    open_ends(isokex_tls_defaults());
    pthread_barrier_init(&all_have_talked, NULL, 2 * PAIRS + 1);
    for (int i = 0; i < 2 * PAIRS; i++) {
        EXPECT(i % 2 == 1 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
        parties[i] = (struct tls_party){.role = i % 2, .socket = sockets[i % 2]};
        EXPECT(pthread_create(&parties[i].thread, NULL, talk_until_revoked, &parties[i]) == 0);
    }
    pthread_barrier_wait(&all_have_talked);
    puts("open");
    fflush(stdout);
    for (int i = 0; i < 2 * PAIRS; i++) {
        pthread_join(parties[i].thread, NULL);
        handshakes += parties[i].handshakes;
    }
    EXPECT(handshakes == 2); /* One, as each end counts it. */
    close_ends();
}

static void *serve_two(void *argument)
{
    const int *sockets = argument;
    isokex_tls_connection *first = isokex_tls_handshake(ends[1], sockets[0], NULL);
    isokex_tls_connection *renewal = isokex_tls_handshake(ends[1], sockets[1], NULL);

    EXPECT(isokex_tls_ssl(first) && has_failed(renewal, ISOKEX_TRANSPORT, "renew"));
    return NULL;
}

/* The hosts know each other by endorsements that last ten minutes. */
static void scene_renewal(void)
{
    int first[2], second[2];
    pthread_t server;

    open_ends(isokex_tls_defaults());
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, first) == 0 &&
           socketpair(AF_UNIX, SOCK_STREAM, 0, second) == 0);
    int served[] = {first[1], second[1]};
    EXPECT(pthread_create(&server, NULL, serve_two, served) == 0);
    EXPECT(isokex_tls_next_renewal(ends[0], "bob") == -1);
    EXPECT(isokex_tls_ssl(isokex_tls_handshake(ends[0], first[0], "bob")));

    int wait_ms = isokex_tls_next_renewal(ends[0], "bob");
    EXPECT(wait_ms > 200000 && wait_ms <= 300000);

    isokex_tls_connection *renewal = isokex_tls_renew(ends[0], second[0], "bob");
    EXPECT(isokex_tls_result(renewal) == ISOKEX_OK && !isokex_tls_ssl(renewal));
    pthread_join(server, NULL);
    EXPECT(isokex_tls_next_renewal(ends[1], "alice") == -1);
    close_ends();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"loop", scene_loop},
                  {"misuse", scene_misuse},
                  {"memory", scene_memory},
                  {"threads", scene_threads},
                  {"renewal", scene_renewal}};

    EXPECT(argc == 4);
    socket_paths[ISOKEX_INITIATOR] = argv[2];
    socket_paths[ISOKEX_RESPONDER] = argv[3];
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(scenes[i].name, argv[1]) == 0) {
            scenes[i].run();
            return 0;
        }
    }
    return 2;
}
