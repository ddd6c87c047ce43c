#include "cli/bench/far_host.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/io/report.h"
#include "cli/io/tcp.h"
#include "common/clock.h"
#include "common/number.h"
#include "common/utf8.h"

#define PING_AFTER_MS 1000
#define DEFAULT_PATIENCE_MS 10000

/* Keeps the far host's last words as the wire's trouble. */
static bool is_goodbye(struct far_host *far, const struct far_frame *frame)
{
    const char *reason;
    if (!far_frame_fields(&reason, 1, frame, FAR_GOODBYE))
        return false;
    snprintf(far->goodbye, sizeof far->goodbye, "%s", reason);
    utf8_repair(far->goodbye);
    far->wire.trouble = far->goodbye;
    return true;
}

/* Waits for a frame of that type. Others are late answers, to pings and to abandoned handshakes. */
static bool await_answer(struct far_host *far, struct far_frame *frame, enum far_type type,
                         uint64_t wait_ms)
{
    uint64_t deadline_ms = clock_now_ms() + wait_ms;
    while (far_wire_await(&far->wire, frame, deadline_ms) && !is_goodbye(far, frame)) {
        far->heard_ms = clock_now_ms();
        far->pinged_ms = 0;
        if (frame->type == type)
            return true;
    }
    return false;
}

/* cli->call holds the near daemon's identities. */
static bool check_suites(struct cli *cli, const char *far_suites)
{
    const struct isokex_identity *own;
    char word[128];
    for (size_t i = 0; (own = isokex_result_identity(cli->call, i)); i++) {
        snprintf(word, sizeof word, " %s ", own->suite);
        if (strstr(far_suites, word))
            return true;
    }
    own = isokex_result_identity(cli->call, 0);
    return fail(cli, "the two ends need the same suite, but %s has%.200sand this end has %s",
                cli->args.text[OPT_TO], far_suites, own ? own->suite : "none");
}

/* Leaves the near daemon's identities in cli->call. */
static bool say_hello(struct bench *bench, isokex *near, bool is_private)
{
    struct cli *cli = bench->cli;
    const char *key_space = cli->args.text[OPT_KEY_SPACE];
    if (!cli_await(cli, is_private ? isokex_card(near, NULL, NULL) : isokex_status(near)))
        return false;
    const struct isokex_identity *own = isokex_result_identity(cli->call, 0);
    const char *hello[HELLO_FIELDS] = {
        [HELLO_FLOW] = flow_word(bench),
        [HELLO_SERVICE] = bench->options.service ? bench->options.service : "default",
        [HELLO_CARD] = is_private ? own->card : "",
        [HELLO_SUITE] = is_private ? own->suite : "",
        [HELLO_KEY_SPACE] = is_private && key_space ? key_space : "",
    };
    far_wire_queue_fields(&bench->far_host->wire, FAR_HELLO, hello, HELLO_FIELDS);
    return true;
}

static bool await_welcome(struct bench *bench, const char *welcome[WELCOME_FIELDS])
{
    struct far_host *far = bench->far_host;
    struct far_frame frame;
    /* The ping comes at once, but the welcome only when a private daemon has started. */
    bool answered = await_answer(far, &frame, FAR_PING, far->patience_ms) &&
                    await_answer(far, &frame, FAR_WELCOME, cli_timeout_ms(bench->cli));
    if (answered && far_frame_fields(welcome, WELCOME_FIELDS, &frame, FAR_WELCOME))
        return true;
    far_wire_fail(&far->wire, FAR_GIBBERISH);
    return fail(bench->cli, "cannot test against %s: %s%s", bench->cli->args.text[OPT_TO],
                far->wire.trouble,
                far->wire.greeted ? "" : "; is `isokex bench --serve` listening there?");
}

bool far_host_connect(struct bench *bench, isokex *near)
{
    struct cli *cli = bench->cli;
    bool is_private = !cli->args.text[OPT_SOCKET];
    const char *welcome[WELCOME_FIELDS];
    int fd;
    if (!tcp_dial(cli, &fd, cli->args.text[OPT_TO], "isokex bench --serve"))
        return false;
    struct far_host *far = bench->far_host = calloc(1, sizeof *far);
    if (!far) {
        close(fd);
        return fail(cli, "out of memory");
    }
    far_wire_open(&far->wire, fd, false);
    far->patience_ms = cli->options.timeout_ms ? cli->options.timeout_ms : DEFAULT_PATIENCE_MS;
    bench->options.context = FAR_CONTEXT;
    bench->options.context_size = strlen(FAR_CONTEXT);
    if (!say_hello(bench, near, is_private) || !await_welcome(bench, welcome) ||
        !check_suites(cli, welcome[WELCOME_SUITES]))
        return false;
    if (!bench->peer[0])
        snprintf(bench->peer, sizeof bench->peer, "%s", welcome[WELCOME_NAME]);
    return !is_private || cli_await(cli, isokex_peer_add(near, welcome[WELCOME_CARD], NULL, 0));
}

void far_host_disconnect(struct bench *bench)
{
    if (bench->far_host)
        far_wire_close(&bench->far_host->wire);
    free(bench->far_host);
    bench->far_host = NULL;
}

void far_host_start_meter(struct far_host *far)
{
    struct far_frame answer;
    far_wire_queue_fields(&far->wire, FAR_START_METER, NULL, 0);
    await_answer(far, &answer, FAR_START_METER, far->patience_ms);
}

double far_host_stop_meter(struct far_host *far)
{
    struct far_frame answer;
    const char *text;
    uint64_t us;
    far_wire_queue_fields(&far->wire, FAR_STOP_METER, NULL, 0);
    bool known = await_answer(far, &answer, FAR_STOP_METER, far->patience_ms + CPU_METER_WAIT_MS) &&
                 far_frame_fields(&text, 1, &answer, FAR_STOP_METER) && number_parse(&us, text);
    return known ? (double)us / 1e3 : NAN;
}

/* Either end may be the last to get its key. */
static enum outcome compare_if_done(struct bench *bench, const struct bench_operation *operation)
{
    const struct isokex_key *key = isokex_result_key(operation->calls[NEAR]);
    uint8_t tag[FAR_TAG_BYTES];
    if (!key || !operation->has_far_tag)
        return RUNNING;
    snprintf(bench->suite, sizeof bench->suite, "%s", key->suite);
    bench->insecure = key->insecure;
    bench->compared++;
    far_tag(tag, key);
    return sodium_memcmp(tag, operation->far_tag, sizeof tag) == 0 ? COMPLETED : MISMATCHED;
}

enum outcome far_host_advance(struct bench *bench, struct bench_operation *operation)
{
    struct far_host *far = bench->far_host;
    const struct isokex_bytes *message = isokex_result_message(operation->calls[NEAR]);
    bool is_first = operation->far_id == 0;
    if (is_first) {
        const struct client_pair *pair = operation->pair;
        size_t slot = pair->index * PAIR_CAPACITY + (size_t)(operation - pair->operations);
        far->serial = far->serial % (UINT32_MAX / FAR_SLOTS) + 1;
        operation->far_id = far->serial * FAR_SLOTS + (uint32_t)slot;
    }
    if (message)
        far_wire_queue(&far->wire, is_first ? FAR_BEGIN : FAR_MESSAGE, operation->far_id, *message);
    return compare_if_done(bench, operation);
}

void far_host_forget(struct far_host *far, const struct bench_operation *operation)
{
    if (operation->far_id && !operation->has_far_tag)
        far_wire_queue(&far->wire, FAR_CANCEL, operation->far_id, (struct isokex_bytes){0});
}

/* NULL if it has ended. */
static struct bench_operation *operation_with(const struct bench *bench, uint32_t id)
{
    size_t slot = id % FAR_SLOTS;
    if (id == 0 || slot / PAIR_CAPACITY >= bench->pair_count)
        return NULL;
    struct bench_operation *operation =
        &bench->pairs[slot / PAIR_CAPACITY]->operations[slot % PAIR_CAPACITY];
    return operation->far_id == id ? operation : NULL;
}

static void take_frame(struct bench *bench, struct far_verdict *verdict,
                       const struct far_frame *frame)
{
    struct far_host *far = bench->far_host;
    struct bench_operation *operation = verdict->operation;
    const struct isokex_bytes *payload = &frame->payload;
    if (frame->type == FAR_MESSAGE) {
        isokex_advance(operation->calls[NEAR], payload->data, payload->size);
    } else if (frame->type == FAR_TAG && payload->size == FAR_TAG_BYTES) {
        memcpy(operation->far_tag, payload->data, FAR_TAG_BYTES);
        operation->has_far_tag = true;
        verdict->outcome = compare_if_done(bench, operation);
    } else if (frame->type == FAR_REFUSAL && payload->size == 1 && payload->data[0] != ISOKEX_OK) {
        verdict->outcome = REFUSED;
        verdict->why = (struct refusal){(enum isokex_code)payload->data[0], far->error};
        snprintf(far->error, sizeof far->error,
                 "the daemon at %s refused the handshake (%s); `isokex bench --serve` there prints "
                 "the cause",
                 bench->cli->args.text[OPT_TO], isokex_code_name(verdict->why.code));
    } else {
        far_wire_fail(&far->wire, FAR_GIBBERISH);
    }
}

bool far_host_next_verdict(struct bench *bench, struct far_verdict *verdict)
{
    struct far_host *far = bench->far_host;
    struct far_frame frame;
    while (far_wire_next(&far->wire, &frame) && !is_goodbye(far, &frame)) {
        far->heard_ms = clock_now_ms();
        far->pinged_ms = 0;
        *verdict = (struct far_verdict){.operation = operation_with(bench, frame.id)};
        if (verdict->operation)
            take_frame(bench, verdict, &frame);
        if (verdict->outcome != RUNNING)
            return true;
    }
    return false;
}

const char *far_host_check(struct bench *bench)
{
    struct far_host *far = bench->far_host;
    uint64_t now = clock_now_ms();
    if (far->pinged_ms && now - far->pinged_ms > far->patience_ms)
        far_wire_fail(&far->wire, FAR_SILENCE);
    if (!far->pinged_ms && now - far->heard_ms > PING_AFTER_MS) {
        far_wire_queue_fields(&far->wire, FAR_PING, NULL, 0);
        far->pinged_ms = now;
    }
    if (!far->wire.trouble)
        return NULL;
    snprintf(far->error, sizeof far->error, "lost the far end at %s: %s",
             bench->cli->args.text[OPT_TO], far->wire.trouble);
    return far->error;
}
