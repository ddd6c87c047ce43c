/* The opening of a tunnel's connection, in either role. Each piece of the input is one move, by its
 * first byte. The real libisokex-tls and OpenSSL run; the daemon is played here. */
#include <isokex-tls.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/endorsement.h"
#include "libtls/protocol.h"
#include "proto/frame.h"
#include "proto/message.h"
#include "proto/unpack.h"
#include "tests/fuzz/fuzz.h"

#define MAX_MOVES 48
#define CONNECTIONS 4
#define RENEWAL 3 /* Which of a client's connections only renews. */

enum opening_move {
    SEND_FRAME,
    SEND_BYTES,
    RECONNECT,
    CHANGE_CARD,
    REVOKE,
    LOSE_DAEMON,
    SEND_FULL_PIECES, /* Of an endorsement, which would take long inputs to reach otherwise. */
    REFUSE_INTRODUCTIONS,
    OPENING_MOVES,
};

static bool is_server, uses_endorsements, peer_is_endorsed, peer_is_met, has_completed_handshake;
static uint8_t introduction_code; /* The daemon's answer: 0, or an error's code. */
static isokex_tls *tls;
static isokex_tls_connection *connections[CONNECTIONS];
static int far_ends[CONNECTIONS], daemon_end = -1;
static uint64_t watch_id;
static uint8_t card[32];

static uint8_t requests[2 * FRAME_MAX_BODY]; /* Those that have come only in part. */
static size_t requests_size;

/* It has the form of one, which is all that the library looks at. */
static ProtobufCBinaryData own_endorsement;

void fuzz_prepare(void)
{
    const struct endorsement fields = {1, 2, "a b c d", 7, card, sizeof card, card, sizeof card};

    REQUIRE((own_endorsement.data = endorsement_encode(&own_endorsement.len, &fields)));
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
                        MESSAGE(Grant, grant, .n_fingerprints = peer_is_met || !peer_is_endorsed,
                                .fingerprints = cards,
                                .endorsed_until = peer_is_met && peer_is_endorsed)));
}

static void meet_peer(void)
{
    if (!peer_is_met) {
        peer_is_met = true;
        tell_card();
    }
}

static void take_step(uint64_t id, ProtobufCBinaryData message, bool is_last)
{
    static const uint8_t zeros[32];
    Isokex__Key *key =
        MESSAGE(Key, key, .key = BYTES(zeros, 32), .session = BYTES(zeros, 32), .peer = "peer",
                .peer_fingerprint = BYTES(card, 32), .proven = ISOKEX__PROVEN__BOTH);
    Isokex__Step *step = MESSAGE(Step, step, .handle = !is_last, .key = is_last ? key : NULL,
                                 .message = BYTES(zeros, is_last && is_server ? 0 : 8));

    if (message.len > 0 && message.data[0] == '!') {
        refuse(id, ISOKEX__ERROR__CODE__HANDSHAKE_FAILED);
        return;
    }
    has_completed_handshake |= is_last;
    if (is_last)
        meet_peer();
    else if (!is_server && uses_endorsements)
        step->endorsement = own_endorsement;
    answer(id, RESPONSE(STEP, step, step));
}

/* It has none if the first suite starts with "!". */
static void show_endorsement(uint64_t id, const Isokex__GetEndorsement *asked)
{
    REQUIRE(asked->n_suites <= MAX_ASKED_SUITES);
    if (asked->n_suites > 0 && asked->suites[0][0] == '!')
        refuse(id, ISOKEX__ERROR__CODE__NOT_FOUND);
    else
        answer(id, RESPONSE(ENDORSEMENT, endorsement,
                            MESSAGE(Endorsement, endorsement, .data = own_endorsement)));
}

static void show_status(uint64_t id)
{
    Isokex__Identity *identities[] = {MESSAGE(Identity, identity, .suite = "suite")};

    answer(id, RESPONSE(STATUS, status,
                        MESSAGE(Status, status, .n_identities = 1, .identities = identities)));
}

static void take_introduction(uint64_t id, const Isokex__Endorsement *endorsement)
{
    /* A stranger's endorsement must never come this way. */
    REQUIRE(peer_is_endorsed && has_completed_handshake && endorsement->data.len > 0);
    if (introduction_code) {
        refuse(id, introduction_code);
    } else {
        meet_peer();
        answer(id, RESPONSE(PEER, peer, MESSAGE(Peer, peer, .name = "peer")));
    }
}

static void serve_request(const Isokex__Request *request)
{
    switch (request->body_case) {
    case ISOKEX__REQUEST__BODY_HELLO:
        answer(request->id, RESPONSE(HELLO, hello, MESSAGE(HelloReply, hello_reply, .version = 1)));
        break;
    case ISOKEX__REQUEST__BODY_WATCH_GRANT:
        if (request->watch_grant->peer[0]) {
            watch_id = request->id;
            tell_card();
        } else {
            answer(request->id,
                   RESPONSE(GRANT, grant,
                            MESSAGE(Grant, grant, .uses_endorsements = uses_endorsements)));
        }
        break;
    case ISOKEX__REQUEST__BODY_STATUS:
        show_status(request->id);
        break;
    case ISOKEX__REQUEST__BODY_ENDORSEMENT:
        show_endorsement(request->id, request->endorsement);
        break;
    case ISOKEX__REQUEST__BODY_PEER_INTRODUCE:
        take_introduction(request->id, request->peer_introduce);
        break;
    case ISOKEX__REQUEST__BODY_INITIATE:
        REQUIRE(request->initiate->endorsement.len <= ISOKEX_MAX_ENDORSEMENT);
        take_step(request->id, BYTES(NULL, 0), false);
        break;
    case ISOKEX__REQUEST__BODY_RESPOND:
        REQUIRE(request->respond->endorsement.len <=
                (uses_endorsements ? ISOKEX_MAX_ENDORSEMENT : 0));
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
    ssize_t got = recv(daemon_end, requests + requests_size, sizeof requests - requests_size, 0);
    enum frame_state state;
    size_t size;

    requests_size += got > 0 ? (size_t)got : 0;
    while ((state = frame_peek(&size, requests, requests_size, FRAME_MAX_BODY)) != FRAME_PARTIAL) {
        struct arena arena = {0};

        REQUIRE(state == FRAME_WHOLE);
        serve_request(
            proto_unpack(&arena, &isokex__request__descriptor, requests + FRAME_HEADER_SIZE, size));
        arena_clear(&arena);
        requests_size -= FRAME_HEADER_SIZE + size;
        memmove(requests, requests + FRAME_HEADER_SIZE + size, requests_size);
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
            REQUIRE(!isokex_tls_ssl(news));
            if (isokex_tls_result(news) == ISOKEX_OK)
                REQUIRE(!is_server && news == connections[RENEWAL]);
            else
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
    connections[i] = i == RENEWAL && !is_server
                         ? isokex_tls_start_renewal(tls, sockets[0], "peer")
                         : isokex_tls_start(tls, sockets[0], is_server ? "p*" : "peer");
}

static void lose_daemon(void)
{
    if (daemon_end >= 0)
        close(daemon_end);
    daemon_end = -1;
    watch_id = 0;
    requests_size = 0;
    peer_is_met = false;
}

static void send_full_pieces(int socket, unsigned count)
{
    static uint8_t frame[FRAME_HEADER_SIZE + MAX_FRAME_BYTES];

    frame_put_header(frame, MAX_FRAME_BYTES);
    frame[FRAME_HEADER_SIZE] = FRAME_ENDORSEMENT;
    while (count-- > 0)
        send(socket, frame, sizeof frame, MSG_NOSIGNAL);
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
    case SEND_FULL_PIECES:
        send_full_pieces(far_ends[i], take_byte(&piece) % 8);
        break;
    case REFUSE_INTRODUCTIONS:
        introduction_code = take_byte(&piece) % (ISOKEX__ERROR__CODE__CANCELLED + 1);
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
    uses_endorsements = mode & 8;
    peer_is_endorsed = mode & 16;
    has_completed_handshake = false;
    card[0] = introduction_code = 0;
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
