/* One client's test, at the far host.
 *
 * Anyone may be the client. A private daemon takes their card, and lives for this test alone. A
 * running daemon takes no card, and answers only in the flow and service of our own command line.
 * Its errors may name its peers, so the client gets only their codes. */
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/bench/bench.h"
#include "cli/bench/serve.h"
#include "cli/io/report.h"
#include "cli/io/scratch_daemons.h"
#include "common/clock.h"

#define CONNECTIONS (FAR_SLOTS / PAIR_CAPACITY)

/* A client pings once a second, except while it waits for its own daemon between two runs. */
#define SILENCE_MS 60000

/* A client that does not read its answers gets no more until it does. */
#define MAX_UNSENT_BYTES (1 << 20)

struct served_handshake {
    uint32_t id;
    isokex_call *call; /* NULL in a free slot. */
};

struct served_test {
    struct cli *cli;
    const char *client_address, *socket_path;
    struct isokex_options options;
    struct scratch_daemons private_daemon;
    struct cpu_meter meter;
    uint64_t completed, refused;
    uint64_t deadline_ms;
    isokex *connections[CONNECTIONS]; /* To the daemon, opened when first needed. */
    struct served_handshake slots[FAR_SLOTS];
    struct far_wire wire;
};

/* Tells the client, and our own user, why the test ends. Returns false. */
static bool say_goodbye(struct served_test *test, const char *reason)
{
    notice("ended the test of %s, telling it: %s", test->client_address, reason);
    far_wire_queue_fields(&test->wire, FAR_GOODBYE, &reason, 1);
    return false;
}

bool serve_check_daemon(struct cli *cli)
{
    const char *const *text = cli->args.text;
    if (text[OPT_SOCKET]) {
        isokex_call *probe = isokex_respond(cli->client, text[OPT_PEER], "", 0, &cli->options);
        return cli_try(cli, probe) == ISOKEX_HANDSHAKE_FAILED || fail_call(cli, probe);
    }
    struct scratch_daemons trial = {.count = 1, .suite = text[OPT_SUITE]};
    bool ok = scratch_daemons_start(cli, &trial);
    scratch_daemons_stop(&trial);
    return ok;
}

static bool agree_on_terms(struct served_test *test, const char *const hello[HELLO_FIELDS])
{
    const char *const *text = test->cli->args.text;
    uint32_t flow = ISOKEX_FLOW_FSXY;
    while (flow < ISOKEX_FLOW_NIKE && strcmp(option_word(OPT_FLOW, flow), hello[HELLO_FLOW]) != 0)
        flow++;
    if (text[OPT_SOCKET] && hello[HELLO_CARD][0])
        return say_goodbye(test, "it serves a running daemon; give --socket at both ends, or at "
                                 "neither");
    if (!text[OPT_SOCKET] && !hello[HELLO_CARD][0])
        return say_goodbye(test, "it serves private daemons; give --socket at both ends, or at "
                                 "neither");
    if (!test->options.flow)
        test->options.flow = text[OPT_SOCKET] ? ISOKEX_FLOW_FSXY : flow;
    if (flow != test->options.flow || flow == ISOKEX_FLOW_NIKE)
        return say_goodbye(test, "it serves another flow; give both ends the same --flow");
    if (strcmp(hello[HELLO_SERVICE], text[OPT_SERVICE] ? text[OPT_SERVICE] : "default") != 0)
        return say_goodbye(test, "it serves another service; give both ends the same --service");
    test->options.context = FAR_CONTEXT;
    test->options.context_size = strlen(FAR_CONTEXT);
    return true;
}

/* The client's word for an option that our command line leaves open, or NULL for the default. It
 * becomes an argument of the daemon, so it must not look like an option. */
static const char *choose(const char *ours, const char *theirs)
{
    return ours ? ours : theirs[0] && theirs[0] != '-' ? theirs : NULL;
}

static bool start_private_daemon(struct served_test *test, const char *const hello[HELLO_FIELDS])
{
    struct cli *cli = test->cli;
    struct scratch_daemons *set = &test->private_daemon;
    const char **text = cli->args.text;
    *set = (struct scratch_daemons){
        .count = 1, .is_far = true, .suite = choose(text[OPT_SUITE], hello[HELLO_SUITE])};
    text[OPT_KEY_SPACE] = choose(text[OPT_KEY_SPACE], hello[HELLO_KEY_SPACE]);
    test->socket_path = set->daemons[0].socket_path;
    if (!scratch_daemons_start(cli, set) || !cli_await(cli, isokex_status(set->daemons[0].client)))
        return say_goodbye(test, "it cannot start a private daemon in that suite");
    /* The client learns of a difference in suites from the welcome, and then leaves. */
    const struct isokex_identity *own = isokex_result_identity(cli->call, 0);
    if (!own || strcmp(own->suite, hello[HELLO_SUITE]) != 0)
        return true;
    return cli_await(cli, isokex_peer_add(set->daemons[0].client, hello[HELLO_CARD], NULL, 0)) ||
           say_goodbye(test, "its private daemon refuses this end's card");
}

static bool send_welcome(struct served_test *test)
{
    struct cli *cli = test->cli;
    bool is_private = !cli->args.text[OPT_SOCKET];
    isokex *daemon = cli_open(cli, test->socket_path);
    bool ok = cli_await(cli, is_private ? isokex_card(daemon, NULL, NULL) : isokex_status(daemon));
    cpu_meter_open(&test->meter, daemon, test->socket_path);
    if (!ok)
        return say_goodbye(test, "its daemon does not answer");

    char suites[2048] = " ";
    const struct isokex_identity *own;
    for (size_t i = 0; (own = isokex_result_identity(cli->call, i)); i++)
        snprintf(suites + strlen(suites), sizeof suites - strlen(suites), "%s ", own->suite);
    own = isokex_result_identity(cli->call, 0);
    const char *welcome[WELCOME_FIELDS] = {
        [WELCOME_NAME] = is_private ? own->name : isokex_result_daemon(cli->call)->name,
        [WELCOME_SUITES] = suites,
        [WELCOME_CARD] = is_private ? own->card : "",
    };
    far_wire_queue_fields(&test->wire, FAR_WELCOME, welcome, WELCOME_FIELDS);
    return true;
}

static bool open_test(struct served_test *test)
{
    const char *hello[HELLO_FIELDS];
    struct far_frame frame;
    if (!far_wire_await(&test->wire, &frame, clock_now_ms() + SERVE_OPENING_MS) ||
        !far_frame_fields(hello, HELLO_FIELDS, &frame, FAR_HELLO) || !agree_on_terms(test, hello))
        return false;
    far_wire_queue_fields(&test->wire, FAR_PING, NULL, 0);
    far_wire_flush(&test->wire);
    return (test->socket_path || start_private_daemon(test, hello)) && send_welcome(test);
}

static void free_slot(struct served_handshake *slot)
{
    isokex_free(slot->call);
    slot->call = NULL;
}

static bool begin_handshake(struct served_test *test, const struct far_frame *frame)
{
    struct served_handshake *slot = &test->slots[frame->id % FAR_SLOTS];
    isokex **connection = &test->connections[frame->id % FAR_SLOTS / PAIR_CAPACITY];
    if (!*connection)
        *connection = cli_open(test->cli, test->socket_path);
    free_slot(slot);
    slot->id = frame->id;
    slot->call = isokex_respond(*connection, test->cli->args.text[OPT_PEER], frame->payload.data,
                                frame->payload.size, &test->options);
    isokex_set_data(slot->call, slot);
    return slot->call || say_goodbye(test, "it is out of memory");
}

/* Only a client that has completed a handshake learns how busy the daemon is. */
static void stop_meter(struct served_test *test)
{
    char text[32] = "";
    if (test->completed) {
        cpu_meter_stop(&test->meter);
        double ms = cpu_meter_total(&test->meter);
        if (!isnan(ms))
            snprintf(text, sizeof text, "%.0f", ms * 1e3);
    }
    far_wire_queue_fields(&test->wire, FAR_STOP_METER, (const char *[]){text}, 1);
}

static bool take_frame(struct served_test *test, const struct far_frame *frame)
{
    struct served_handshake *slot = &test->slots[frame->id % FAR_SLOTS];
    switch (frame->type) {
    case FAR_BEGIN:
        return begin_handshake(test, frame);
    case FAR_MESSAGE:
        if (slot->call && slot->id == frame->id)
            isokex_advance(slot->call, frame->payload.data, frame->payload.size);
        return true;
    case FAR_CANCEL:
        if (slot->id == frame->id)
            free_slot(slot);
        return true;
    case FAR_START_METER:
        cpu_meter_start(&test->meter);
        far_wire_queue_fields(&test->wire, FAR_START_METER, NULL, 0);
        return true;
    case FAR_STOP_METER:
        stop_meter(test);
        return true;
    case FAR_PING:
        far_wire_queue_fields(&test->wire, FAR_PING, NULL, 0);
        return true;
    default:
        return say_goodbye(test, "it was sent a frame that it does not know");
    }
}

static bool pass_refusal(struct served_test *test, struct served_handshake *slot)
{
    enum isokex_code code = isokex_result(slot->call);
    if (code != ISOKEX_BUSY && test->refused++ == 0)
        notice("a handshake of %s failed: %s", test->client_address, isokex_error(slot->call));
    if (exit_status_of(code) == EXIT_NO_DAEMON)
        return say_goodbye(test, "its daemon has gone");
    far_wire_queue(&test->wire, FAR_REFUSAL, slot->id,
                   (struct isokex_bytes){&(uint8_t){(uint8_t)code}, 1});
    free_slot(slot);
    return true;
}

static bool pass_result(struct served_test *test, struct served_handshake *slot)
{
    const struct isokex_bytes *message = isokex_result_message(slot->call);
    const struct isokex_key *key = isokex_result_key(slot->call);
    uint8_t tag[FAR_TAG_BYTES];
    if (isokex_result(slot->call) != ISOKEX_OK)
        return pass_refusal(test, slot);
    if (message)
        far_wire_queue(&test->wire, FAR_MESSAGE, slot->id, *message);
    if (key) {
        far_tag(tag, key);
        far_wire_queue(&test->wire, FAR_TAG, slot->id, (struct isokex_bytes){tag, sizeof tag});
        test->completed++;
        test->deadline_ms = clock_now_ms() + SILENCE_MS;
        free_slot(slot);
    }
    return true;
}

static bool hear_daemon(struct served_test *test, isokex *connection)
{
    isokex_process(connection);
    for (isokex_call *call; (call = isokex_next(connection));)
        if (!pass_result(test, isokex_data(call)))
            return false;
    return true;
}

/* Until its first handshake, nothing that a client sends puts its deadline off. */
static bool hear_client(struct served_test *test)
{
    struct far_frame frame;
    while (far_wire_next(&test->wire, &frame)) {
        if (test->completed)
            test->deadline_ms = clock_now_ms() + SILENCE_MS;
        if (!take_frame(test, &frame))
            return false;
    }
    return true;
}

static bool serve_once(struct served_test *test)
{
    struct far_wire *wire = &test->wire;
    struct pollfd fds[CONNECTIONS + 1];
    uint64_t now = clock_now_ms(), wake_ms = test->deadline_ms;
    if (now >= test->deadline_ms)
        return say_goodbye(test, test->completed ? "this end was silent for too long"
                                                 : "no handshake succeeded in time");
    for (size_t i = 0; i < CONNECTIONS; i++) {
        isokex *connection = test->connections[i];
        int timeout = connection ? isokex_timeout(connection) : -1;
        fds[i] =
            (struct pollfd){connection ? isokex_fd(connection) : -1, isokex_events(connection), 0};
        if (timeout >= 0)
            wake_ms = earlier(wake_ms, now + (uint64_t)timeout);
    }
    fds[CONNECTIONS] = (struct pollfd){wire->fd, far_wire_events(wire), 0};
    if (wire->output_size > MAX_UNSENT_BYTES)
        fds[CONNECTIONS].events = POLLOUT;
    poll(fds, CONNECTIONS + 1, poll_timeout(wake_ms));

    if (fds[CONNECTIONS].revents & ~POLLOUT)
        far_wire_receive(wire);
    if (!hear_client(test))
        return false;
    for (size_t i = 0; i < CONNECTIONS; i++) {
        isokex *connection = test->connections[i];
        if (connection && (fds[i].revents || isokex_timeout(connection) == 0) &&
            !hear_daemon(test, connection))
            return false;
    }
    far_wire_flush(wire);
    return !wire->trouble;
}

void serve_client(struct cli *cli, int fd, const char *client_address)
{
    struct served_test *test = calloc(1, sizeof *test);
    if (!test) {
        close(fd);
        return;
    }
    cli->json = false; /* One test's failure is no result of the command. */
    test->cli = cli;
    test->client_address = client_address;
    test->socket_path = cli->args.text[OPT_SOCKET];
    test->options = cli->options;
    far_wire_open(&test->wire, fd, true);
    if (open_test(test)) {
        test->deadline_ms = clock_now_ms() + cli_timeout_ms(cli);
        while (serve_once(test))
            continue;
        notice("%s: %" PRIu64 " handshakes done, %" PRIu64 " failed", client_address,
               test->completed, test->refused);
    }
    for (size_t i = 0; i < FAR_SLOTS; i++)
        free_slot(&test->slots[i]);
    for (size_t i = 0; i < CONNECTIONS; i++)
        isokex_close(test->connections[i]);
    cpu_meter_close(&test->meter);
    far_wire_close(&test->wire);
    scratch_daemons_stop(&test->private_daemon);
    free(test);
}
