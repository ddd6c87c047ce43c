#include "cli/tunnel/pump.h"

#include <openssl/err.h>
#include <stdlib.h>

/* The most that one read takes, and so about the most that a direction holds. */
#define CHUNK_BYTES (256 * 1024)

/* RFC 8446 lets one AES-GCM key protect 2^24.5 records. Changing it much sooner costs little. */
#define RECORDS_PER_KEY (1 << 14)

struct pump_side {
    uv_poll_t poll;
    int socket, events;
    bool input_ended, output_ended;
    bool is_gone;  /* It was reset, but the kernel may still hold its last input. */
    uint8_t *held; /* What is still to be written to this side is from held_from to held_size. */
    size_t held_from, held_size;
};

struct pump {
    struct pump_setup setup;
    struct pump_side plain, wire;
    uv_timer_t half_close_timer;
    unsigned open_handles, records_under_key;
    char cut[160]; /* The first cause, or "". */
};

/* One chunk on its way through OpenSSL. The output has room for the records' overhead, or for the
 * rest of a record that began in the last chunk. */
static struct {
    uint8_t input[CHUNK_BYTES], output[CHUNK_BYTES + 2 * SSL3_RT_MAX_PLAIN_LENGTH];
    size_t input_from, input_size, output_size;
    bool sealing;
} chunk;

static struct pump_side *other_side(struct pump *pump, const struct pump_side *side)
{
    return side == &pump->plain ? &pump->wire : &pump->plain;
}

/* Returns false. */
static bool note_cut(struct pump *pump, const struct pump_side *side, const char *cause)
{
    if (!pump->cut[0])
        snprintf(pump->cut, sizeof pump->cut, "%s was cut: %s",
                 side == &pump->wire ? "the connection to the peer" : "the local connection",
                 cause);
    return false;
}

/* ---- OpenSSL, reading from and writing to the chunk ---- */

static int read_chunk(BIO *bio, char *bytes, int size)
{
    size_t left = chunk.input_size - chunk.input_from;

    BIO_clear_retry_flags(bio);
    if (chunk.sealing || left == 0) {
        BIO_set_retry_read(bio);
        return -1;
    }
    size = (size_t)size < left ? size : (int)left;
    memcpy(bytes, chunk.input + chunk.input_from, (size_t)size);
    chunk.input_from += (size_t)size;
    return size;
}

/* While it reads, OpenSSL writes only a fatal alert. The reset that follows says as much. */
static int write_chunk(BIO *bio, const char *bytes, int size)
{
    BIO_clear_retry_flags(bio);
    if (!chunk.sealing || (size_t)size > sizeof chunk.output - chunk.output_size)
        return -1;
    memcpy(chunk.output + chunk.output_size, bytes, (size_t)size);
    chunk.output_size += (size_t)size;
    return size;
}

static long control_chunk(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* In place of the socket, so that many records take one system call. */
static bool attach_to_chunk(SSL *ssl)
{
    static BIO_METHOD *method;

    if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "chunk"))) {
        BIO_meth_set_read(method, read_chunk);
        BIO_meth_set_write(method, write_chunk);
        BIO_meth_set_ctrl(method, control_chunk);
    }
    BIO *bio = method ? BIO_new(method) : NULL;
    if (!bio)
        return false;
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    return true;
}

static bool fail_tls(struct pump *pump)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());

    ERR_clear_error();
    return note_cut(pump, &pump->wire, reason ? reason : "TLS failed");
}

static bool seal(struct pump *pump)
{
    SSL *ssl = pump->setup.ssl;

    if (pump->plain.input_ended)
        return SSL_shutdown(ssl) >= 0 || fail_tls(pump);
    if (pump->records_under_key >= RECORDS_PER_KEY) {
        if (!SSL_key_update(ssl, SSL_KEY_UPDATE_NOT_REQUESTED))
            return fail_tls(pump);
        pump->records_under_key = 0;
        pump->setup.counters->key_updates++;
    }
    pump->records_under_key += (chunk.input_size - 1) / SSL3_RT_MAX_PLAIN_LENGTH + 1;
    pump->setup.counters->sent_bytes += chunk.input_size;
    return SSL_write(ssl, chunk.input, (int)chunk.input_size) > 0 || fail_tls(pump);
}

/* After a failure, the output still holds the good records that came before it. */
static bool unseal(struct pump *pump)
{
    SSL *ssl = pump->setup.ssl;
    int got;

    while ((got = SSL_read(ssl, chunk.output + chunk.output_size,
                           (int)(sizeof chunk.output - chunk.output_size))) > 0)
        chunk.output_size += (size_t)got;
    pump->setup.counters->received_bytes += chunk.output_size;

    int outcome = SSL_get_error(ssl, got);
    pump->wire.input_ended = outcome == SSL_ERROR_ZERO_RETURN;
    return pump->wire.input_ended || outcome == SSL_ERROR_WANT_READ || fail_tls(pump);
}

/* ---- The sockets ---- */

/* Returns how much the socket took, or -1 after a cut. */
static ssize_t send_some(struct pump *pump, struct pump_side *side, const uint8_t *bytes,
                         size_t size)
{
    ssize_t sent = size > 0 ? send(side->socket, bytes, size, MSG_NOSIGNAL) : 0;

    if (sent >= 0 || errno == EAGAIN || errno == EINTR)
        return sent < 0 ? 0 : sent;
    side->is_gone = true;
    note_cut(pump, side, strerror(errno));
    return -1;
}

static bool hold(struct pump *pump, struct pump_side *side, const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return true;
    if (!(side->held = malloc(size)))
        return note_cut(pump, side, strerror(ENOMEM));
    memcpy(side->held, bytes, size);
    side->held_from = 0;
    side->held_size = size;
    return true;
}

static void write_held(struct pump *pump, struct pump_side *side)
{
    ssize_t sent =
        send_some(pump, side, side->held + side->held_from, side->held_size - side->held_from);

    if (sent > 0 && (side->held_from += (size_t)sent) == side->held_size) {
        free(side->held);
        side->held = NULL;
    }
}

static bool can_read(struct pump *pump, const struct pump_side *side)
{
    return !side->input_ended && !other_side(pump, side)->held;
}

/* Moves one chunk from this side to the other. True if there may be more. */
static bool forward(struct pump *pump, struct pump_side *source)
{
    struct pump_side *sink = other_side(pump, source);
    ssize_t got = recv(source->socket, chunk.input, sizeof chunk.input, 0);

    if (got < 0)
        return errno != EAGAIN && errno != EINTR && note_cut(pump, source, strerror(errno));
    /* A socket reports a reset only once, and after that it seems to have ended cleanly. */
    if (got == 0 && (source == &pump->wire || pump->cut[0]))
        return note_cut(pump, source, "it ended without TLS's closing record");
    source->input_ended = got == 0;
    chunk.input_from = chunk.output_size = 0;
    chunk.input_size = (size_t)got;
    chunk.sealing = source == &pump->plain;

    bool ok = chunk.sealing ? seal(pump) : unseal(pump);
    ssize_t sent = send_some(pump, sink, chunk.output, chunk.output_size);
    return sent >= 0 && hold(pump, sink, chunk.output + sent, chunk.output_size - (size_t)sent) &&
           ok;
}

static void drain_gone(struct pump *pump, struct pump_side *side)
{
    while (side->is_gone && can_read(pump, side) && forward(pump, side))
        continue;
}

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct pump *pump, struct pump_side *side)
{
    int events = (can_read(pump, side) ? UV_READABLE : 0) | (side->held ? UV_WRITABLE : 0);

    /* Polling for urgent data, which never comes, is how libuv can watch only for a reset. */
    if (side == &pump->wire && events == 0)
        events = UV_PRIORITIZED;
    if (events != side->events && !side->is_gone)
        uv_poll_start(&side->poll, events, on_poll);
    side->events = events;
}

static void on_half_close_timeout(uv_timer_t *timer)
{
    const struct pump *pump = timer->data;

    pump->setup.ended(pump->setup.owner, "it was half-closed, and silent for --half-close-timeout");
}

/* Passes on the ends that are due, and waits for what can happen next. */
static void review(struct pump *pump)
{
    struct pump_side *plain = &pump->plain, *wire = &pump->wire;

    /* What a side sent before a reset, such as an error message, is still passed on. */
    drain_gone(pump, plain);
    drain_gone(pump, wire);
    wire->output_ended = plain->input_ended && !wire->held;
    if (wire->input_ended && !plain->held && !plain->output_ended && !pump->cut[0]) {
        shutdown(plain->socket, SHUT_WR);
        plain->output_ended = true;
    }
    if (pump->cut[0] || (plain->output_ended && wire->output_ended)) {
        pump->setup.ended(pump->setup.owner, pump->cut[0] ? pump->cut : NULL);
        return;
    }
    if (plain->output_ended || wire->output_ended)
        uv_timer_start(&pump->half_close_timer, on_half_close_timeout, pump->setup.half_close_ms,
                       0);
    watch(pump, plain);
    watch(pump, wire);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct pump *pump = poll->data;
    struct pump_side *side = poll == &pump->plain.poll ? &pump->plain : &pump->wire;

    if (status != 0 || events & UV_PRIORITIZED) {
        uv_poll_stop(poll);
        side->is_gone = true;
        /* A peer that has sent everything and closed may forget the connection before a slow reader
         * here has caught up. Then it is the wire's last record that tells an end from a cut. */
        if (side != &pump->wire || !side->output_ended)
            note_cut(pump, side, strerror(ECONNRESET));
    }
    if (events & UV_WRITABLE && side->held)
        write_held(pump, side);
    if (events & UV_READABLE && can_read(pump, side))
        forward(pump, side);
    review(pump);
}

/* ---- Starting and stopping ---- */

static void on_closed(uv_handle_t *handle)
{
    struct pump *pump = handle->data;

    if (--pump->open_handles > 0)
        return;
    free(pump->plain.held);
    free(pump->wire.held);
    free(pump);
}

void pump_stop(struct pump *pump)
{
    if (!pump)
        return;
    if (pump->plain.poll.data)
        uv_close((uv_handle_t *)&pump->plain.poll, on_closed);
    if (pump->wire.poll.data)
        uv_close((uv_handle_t *)&pump->wire.poll, on_closed);
    uv_close((uv_handle_t *)&pump->half_close_timer, on_closed);
}

static bool open_side(struct pump *pump, struct pump_side *side, int socket)
{
    if (uv_poll_init(pump->setup.loop, &side->poll, socket) != 0)
        return false;
    side->poll.data = pump;
    side->socket = socket;
    pump->open_handles++;
    return true;
}

struct pump *pump_start(const struct pump_setup *setup)
{
    struct pump *pump = malloc(sizeof *pump);

    if (!pump)
        return NULL;
    *pump = (struct pump){*setup, .half_close_timer.data = pump, .open_handles = 1};
    uv_timer_init(setup->loop, &pump->half_close_timer);
    if (!open_side(pump, &pump->plain, setup->plain) ||
        !open_side(pump, &pump->wire, setup->wire) || !attach_to_chunk(setup->ssl) ||
        !hold(pump, &pump->plain, setup->preface.data, setup->preface.size)) {
        pump_stop(pump);
        return NULL;
    }
    watch(pump, &pump->plain);
    watch(pump, &pump->wire);
    return pump;
}
