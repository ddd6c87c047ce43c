/* Requests, to a whole daemon that starts afresh for each input. Its state folder never changes,
 * and it dials nobody. Whatever it answers must be a well-formed Response. */
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/api/grant_watches.h"
#include "daemon/api/watches.h"
#include "daemon/daemon.h"
#include "daemon/exchange/exchange.h"
#include "daemon/link/service.h"
#include "daemon/link/tcp.h"
#include "daemon/pool/pool.h"
#include "daemon/server/connection.h"
#include "daemon/util/secret.h"
#include "daemon/x509/authorities.h"
#include "proto/frame.h"
#include "proto/unpack.h"
#include "tests/fuzz/fuzz.h"

#define SUITE "x25519+mlkem768"
#define USER 4242

enum mode {
    FRAMED = 1,
    AS_OWNER = 2,
    FORGES = 4,
    HANGS_UP_AT_ONCE = 8,
    HAS_AUTHORITY = 16,
};

static struct daemon served;
static int client;
static bool state_is_frozen, has_authority;
static uint8_t unread[FRAME_HEADER_SIZE + FRAME_MAX_BODY];
static size_t unread_size;

WRAP(struct socket *, tcp_dial, struct tcp *tcp, struct link *link, const char *address,
     struct error *error)
{
    (void)tcp;
    (void)link;
    error_set(error, ERROR_CODE(UNREACHABLE), "not dialling %s", address);
    return NULL;
}

WRAP(bool, state_write, const struct state *state, const char *name, enum state_kind kind,
     struct state_file *file, struct error *error)
{
    return state_is_frozen || __real_state_write(state, name, kind, file, error);
}

/* No mutation finds a signature. So this authority, which covers the names that start with g, takes
 * its verdict from the signature's first byte. */
WRAP(size_t, authorities_count, const struct authorities *authorities)
{
    (void)authorities;
    return has_authority;
}

WRAP(bool, authorities_cover, const struct authorities *authorities, const char *name,
     struct error *error)
{
    (void)authorities;
    return (has_authority && name[0] == 'g') || FAIL(error, ERROR_CODE(DENIED), "not covered");
}

WRAP(enum verdict, authorities_verify, struct vouching *vouching,
     const struct authorities *authorities, const struct endorsement *endorsement,
     const struct card *card, uint64_t now, struct error *error)
{
    uint8_t choice = endorsement->signature_size ? endorsement->signature[0] : 2;

    (void)authorities;
    (void)card;
    *vouching = (struct vouching){STANDING_CLASSICAL, UINT64_MAX};
    if (choice == 0 && now < endorsement->expires)
        return VERDICT_VOUCHED;
    error_set(error, ERROR_CODE(DENIED), "not vouched for");
    return choice == 1 ? VERDICT_UNDECIDED : VERDICT_REFUSED;
}

static void start(void)
{
    struct inherited none = {.local = -1};
    struct api *api = &served.api;
    struct error error;

    *api = (struct api){&served.metrics, host_new(&served.config), .server = &served.server};
    served.server =
        (struct server){api->host, api->metrics, &served.socket_file, &api_routes, .api = api};
    REQUIRE(api->host && host_start(api->host, &served.loop, served.pool, &error));
    REQUIRE((api->exchanges = exchanges_start(api->host, api->metrics)));
    REQUIRE(links_start(&api->links, api->host, api->exchanges, &none, &error));
    REQUIRE((api->watches = watches_start(api->host, api->links)));
    REQUIRE((api->grant_watches = grant_watches_start(api->host)));
    REQUIRE(server_start(&served.server, &error));
}

static bool pool_is_busy(void)
{
    struct pool_load load = pool_load(served.pool);

    return load.busy_workers || load.queued_jobs;
}

static void stop(void)
{
    server_stop(&served.server);
    grant_watches_stop(served.api.grant_watches);
    watches_stop(served.api.watches);
    links_stop(served.api.links);
    exchanges_stop(served.api.exchanges);
    host_stop(served.api.host);
    for (int idle = 0; idle < 2; idle = pool_is_busy() ? 0 : idle + 1)
        uv_run(&served.loop, UV_RUN_NOWAIT);
    host_free(served.api.host);
}

void fuzz_prepare(void)
{
    static char *flags[] = {"isokexd", "--config", NULL, "--socket=unused", "--workers=1", NULL};
    static const char file[] = "[daemon]\nstate = state\nroster = roster\nname = own\nstock = 0\n"
                               "suite = " SUITE "\nallow-insecure = yes\nmax-peers = 3\n"
                               "max-handshakes = 4\nmax-requests = 8\nmax-watches-per-user = 2\n"
                               "[service s]\nusers = 4242\npeers = p*\nrate = 5\n";
    char card[CARD_MAX_TEXT_BYTES];
    struct identity peer;
    struct error error;
    int sockets[2];

    flags[2] = scratch_path("isokex.conf");
    write_file(flags[2], file, strlen(file));
    make_identity(&peer, "peer", SUITE);
    write_file(scratch_path("roster"), card, card_format(card, peer.card, "peer.invalid:1"));
    identity_clear(&peer);
    REQUIRE(config_load(&served.config, COUNT_OF(flags) - 1, flags, &error) &&
            uv_loop_init(&served.loop) == 0);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    served.socket_file.socket = sockets[0];
    served.backend = backend_choose(NULL);

    struct pool_options options = {served.backend, 1, served.config.max_queue_ms, &served.metrics,
                                   0};
    REQUIRE(pool_start(&served.pool, &served.loop, &options) == 0);
    start();
    stop();
    state_is_frozen = true;
}

static bool check_responses(void)
{
    ssize_t got = recv(client, unread + unread_size, sizeof unread - unread_size, 0);
    enum frame_state state;
    size_t size;

    unread_size += got > 0 ? (size_t)got : 0;
    while ((state = frame_peek(&size, unread, unread_size, FRAME_MAX_BODY)) == FRAME_WHOLE) {
        struct arena arena = {0};
        const Isokex__Response *response =
            proto_unpack(&arena, &isokex__response__descriptor, unread + FRAME_HEADER_SIZE, size);

        REQUIRE(response && response->body_case != ISOKEX__RESPONSE__BODY__NOT_SET);
        if (response->body_case == ISOKEX__RESPONSE__BODY_ERROR)
            require_clean_text(response->error->message);
        arena_clear(&arena);
        unread_size -= FRAME_HEADER_SIZE + size;
        memmove(unread, unread + FRAME_HEADER_SIZE + size, unread_size);
    }
    REQUIRE(state == FRAME_PARTIAL);
    return got > 0;
}

static void turn_once(void)
{
    uv_run(&served.loop, UV_RUN_NOWAIT);
}

static void settle(void)
{
    for (int idle = 0; idle < 3; idle++) {
        bool busy = pool_is_busy();

        uv_run(&served.loop, busy ? UV_RUN_ONCE : UV_RUN_NOWAIT);
        if (check_responses() || busy)
            idle = 0;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = SPAN(data, size);
    uint8_t mode = take_byte(&input);
    struct credentials caller = {.uid = mode & AS_OWNER ? geteuid() : USER,
                                 .is_owner = mode & AS_OWNER};
    struct error error;
    int sockets[2];

    has_authority = mode & HAS_AUTHORITY;
    forged_tag_bytes = 0;
    start();
    forged_tag_bytes = mode & FORGES ? SIZE_MAX : 0;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0);
    REQUIRE(connection_open(&served.server, sockets[0], &caller, &error));
    client = sockets[1];
    unread_size = 0;
    send_input(client, input, mode & FRAMED, mode & HANGS_UP_AT_ONCE ? turn_once : settle);
    close(client);
    turn_once();
    stop();
    REQUIRE(secret_usage().allocated == 0);
    return 0;
}
