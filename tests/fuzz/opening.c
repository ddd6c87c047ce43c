/* The opening of a tunnel's connection, in either role. Each piece of the input is one move, by its
 * first byte. The real libisokex-tls and OpenSSL run; the daemon is played here. */
#include <isokex-tls.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/frame.h"
#include "proto/message.h"
#include "proto/unpack.h"
#include "tests/fuzz/fuzz.h"

#define MAX_MOVES 48
#define CONNECTIONS 4

enum opening_move {
    SEND_FRAME,
    SEND_BYTES,
    RECONNECT,
    CHANGE_CARD,
    REVOKE,
    LOSE_DAEMON,
    OPENING_MOVES,
};

static bool is_server;
static isokex_tls *tls;
static isokex_tls_connection *connections[CONNECTIONS];
static int far_ends[CONNECTIONS], daemon_end = -1;
static uint64_t watch_id;
static uint8_t card[32];

void fuzz_prepare(void)
{
}

/* ---- A daemon that accepts every handshake message but one that starts with "!" ---- */

WRAP(int, dial_daemon, char *trouble, const char *socket_path)
{
    int sockets[2];

    (void)trouble, (void)socket_path;
    REQUIRE(daemon_end < 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0);
    daemon_end = sockets[1];
    return sockets[0];
}

static void answer(uint64_t id, Isokex__Response *response)
{
    uint8_t frame[512];

    response->id = id;
    frame_pack(frame, &response->base);
    send(daemon_end, frame, frame_size(&response->base), MSG_NOSIGNAL);
}

static void refuse(uint64_t id, Isokex__Error__Code code)
{
    answer(id, RESPONSE(ERROR, error, MESSAGE(Error, error, .code = code, .message = "no")));
}

static void tell_card(void)
{
    ProtobufCBinaryData cards[] = {BYTES(card, sizeof card)};

    if (watch_id)
        answer(watch_id,
               RESPONSE(GRANT, grant,
                        MESSAGE(Grant, grant, .n_fingerprints = 1, .fingerprints = cards)));
}

static void take_step(uint64_t id, ProtobufCBinaryData message, bool is_last)
{
    static const uint8_t zeros[32];
    Isokex__Key *key =
        MESSAGE(Key, key, .key = BYTES(zeros, 32), .session = BYTES(zeros, 32), .peer = "peer",
                .peer_fingerprint = BYTES(card, 32), .proven = ISOKEX__PROVEN__BOTH);
    Isokex__Step *step = MESSAGE(Step, step, .handle = !is_last, .key = is_last ? key : NULL,
                                 .message = BYTES(zeros, is_last && is_server ? 0 : 8));

    if (message.len > 0 && message.data[0] == '!')
        refuse(id, ISOKEX__ERROR__CODE__HANDSHAKE_FAILED);
    else
        answer(id, RESPONSE(STEP, step, step));
}

static void serve_request(const Isokex__Request *request)
{
    switch (request->body_case) {
    case ISOKEX__REQUEST__BODY_HELLO:
        answer(request->id, RESPONSE(HELLO, hello, MESSAGE(HelloReply, hello_reply, .version = 1)));
        break;
    case ISOKEX__REQUEST__BODY_WATCH_GRANT:
        watch_id = request->id;
        tell_card();
        break;
    case ISOKEX__REQUEST__BODY_INITIATE:
        take_step(request->id, BYTES(NULL, 0), false);
        break;
    case ISOKEX__REQUEST__BODY_RESPOND:
        take_step(request->id, request->respond->message, false);
        break;
    case ISOKEX__REQUEST__BODY_ADVANCE:
        take_step(request->id, request->advance->message, true);
        break;
    default:
        answer(request->id, RESPONSE(DONE, done, EMPTY_MESSAGE));
    }
}

static void serve_daemon(void)
{
    static uint8_t bytes[2 * FRAME_MAX_BODY];
    ssize_t got = recv(daemon_end, bytes, sizeof bytes, 0);
    size_t size;

    for (uint8_t *frame = bytes; frame - bytes < got; frame += FRAME_HEADER_SIZE + size) {
        struct arena arena = {0};

        REQUIRE(frame_peek(&size, frame, (size_t)(bytes + got - frame), FRAME_MAX_BODY) ==
                FRAME_WHOLE);
        serve_request(
            proto_unpack(&arena, &isokex__request__descriptor, frame + FRAME_HEADER_SIZE, size));
        arena_clear(&arena);
    }
}

/* ---- The other end ---- */

static void settle(void)
{
    for (int turn = 0; turn < 4 || poll(&(struct pollfd){isokex_tls_fd(tls), POLLIN, 0}, 1, 0) > 0;
         turn++) {
        REQUIRE(turn < 1000);
        isokex_tls_process(tls);
        for (isokex_tls_connection *news; (news = isokex_tls_next(tls));) {
            /* No input can hold a Finished that fits this connection's random values. */
            REQUIRE(isokex_tls_result(news) != ISOKEX_OK && !isokex_tls_ssl(news));
            require_clean_text(isokex_tls_error(news));
        }
        serve_daemon();
    }
}

static void connect_anew(size_t i)
{
    int sockets[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0);
    far_ends[i] = sockets[1];
    connections[i] = isokex_tls_start(tls, sockets[0], is_server ? "p*" : "peer");
}

static void lose_daemon(void)
{
    if (daemon_end >= 0)
        close(daemon_end);
    daemon_end = -1;
    watch_id = 0;
}

static void make_move(struct span piece)
{
    uint8_t choice = take_byte(&piece);
    size_t i = choice % CONNECTIONS;
    uint8_t header[FRAME_HEADER_SIZE];

    switch (choice / CONNECTIONS % OPENING_MOVES) {
    case SEND_FRAME:
        frame_put_header(header, piece.size);
        send(far_ends[i], header, sizeof header, MSG_NOSIGNAL);
        __attribute__((fallthrough));
    case SEND_BYTES:
        send(far_ends[i], piece.bytes, piece.size, MSG_NOSIGNAL);
        break;
    case RECONNECT:
        close(far_ends[i]);
        if (take_byte(&piece) & 1)
            settle();
        isokex_tls_free(connections[i]);
        connect_anew(i);
        break;
    case CHANGE_CARD:
        card[0]++;
        tell_card();
        break;
    case REVOKE:
        if (watch_id)
            refuse(watch_id, ISOKEX__ERROR__CODE__REVOKED);
        break;
    default:
        lose_daemon();
    }
    settle();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = SPAN(data, size), piece;
    struct isokex_tls_options options = isokex_tls_defaults();
    uint8_t mode = take_byte(&input);

    is_server = mode & 1;
    forged_tag_bytes = mode & 2 ? SIZE_MAX : 0;
    options.max_strangers = mode & 4 ? CONNECTIONS - 1 : 0;
    card[0] = 0;
    REQUIRE((tls = isokex_tls_open(is_server ? ISOKEX_RESPONDER : ISOKEX_INITIATOR, &options)));
    for (size_t i = 0; i < CONNECTIONS; i++)
        connect_anew(i);
    for (int moves = 0; moves < MAX_MOVES && take_piece(&piece, &input); moves++)
        make_move(piece);
    isokex_tls_close(tls);
    for (size_t i = 0; i < CONNECTIONS; i++)
        close(far_ends[i]);
    lose_daemon();
    return 0;
}
