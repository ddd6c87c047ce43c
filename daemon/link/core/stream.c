/* Batches of records inside libsodium's secretstream, one stream each way. */
#include <stdlib.h>
#include <string.h>

#include "daemon/link/core/internal.h"

#define STREAM(name) crypto_secretstream_xchacha20poly1305_##name

/* MAX_UNANSWERED keeps what we must send far below the second mark, if the peer reads at all. */
#define CONGESTED_BYTES ((size_t)1 << 20)
#define MAX_BACKLOG_BYTES ((size_t)4 << 20)

/* `frame` has room for its header in front of the body. */
static void write_framed(struct link *link, uint8_t *frame, size_t body_size)
{
    struct mesh *mesh = link->mesh;

    if (link->state == LINK_CLOSED)
        return;
    frame_put_header(frame, body_size);
    link->backlog =
        mesh->operations->write(mesh->world, link->socket, frame, FRAME_HEADER_SIZE + body_size);
}

void link_write_frame(struct link *link, const uint8_t *body, size_t size)
{
    uint8_t frame[FRAME_HEADER_SIZE + LINK_MAX_FRAME];

    memcpy(frame + FRAME_HEADER_SIZE, body, size);
    write_framed(link, frame, size);
}

bool stream_is_congested(const struct link *link)
{
    return link->backlog > CONGESTED_BYTES;
}

static void stream_key(uint8_t key[LINK_STREAM_KEY_BYTES], const struct ake_result *secret,
                       bool from_dialler)
{
    uint8_t other[LINK_STREAM_KEY_BYTES];

    link_derive_stream_keys(from_dialler ? key : other, from_dialler ? other : key, secret->master);
    sodium_memzero(other, sizeof other);
}

void stream_start_out(struct link *link, const struct ake_result *secret)
{
    struct stream *out = &link->session->out;
    uint8_t key[LINK_STREAM_KEY_BYTES], header[STREAM(HEADERBYTES)];

    out->secret = *secret;
    stream_key(key, secret, link->dialled);
    STREAM(init_push)(&out->state, header, key);
    sodium_memzero(key, sizeof key);
    link_write_frame(link, header, sizeof header);
}

void stream_start_in(struct link *link, const struct ake_result *secret)
{
    struct session *session = link->session;

    session->in.secret = *secret;
    sodium_memzero(&session->in.state, sizeof session->in.state);
    session->header_due = true;
}

static void seal(struct link *link, uint8_t tag)
{
    crypto_secretstream_xchacha20poly1305_state *state = &link->session->out.state;
    uint8_t frame[FRAME_HEADER_SIZE + LINK_MAX_FRAME], *body = frame + FRAME_HEADER_SIZE;
    struct outbox *outbox = link->outbox;

    (void)STREAM(push)(state, body, NULL, outbox->batch, outbox->size, NULL, 0, tag);
    write_framed(link, frame, outbox->size + STREAM(ABYTES));
    outbox->size = 0;
}

void stream_end_out(struct link *link)
{
    run_end(link);
    seal(link, STREAM(TAG_FINAL));
}

void stream_seal(struct link *link)
{
    run_end(link);
    if (link->outbox->size)
        seal(link, STREAM(TAG_MESSAGE));
}

void stream_flush(struct link *link)
{
    stream_seal(link);
    list_remove(&link->in_unflushed);
    link->session->owed = 0;
    if (link->backlog > MAX_BACKLOG_BYTES)
        link_fail(link, "it does not read what it is sent");
}

void stream_will_flush(struct link *link)
{
    link->session->spoke_at = mesh_now(link->mesh);
    if (link->state != LINK_CLOSED && list_empty(&link->in_unflushed))
        list_append(&link->mesh->unflushed_links, &link->in_unflushed);
}

void stream_send(struct link *link, const Isokex__Link__Record *record)
{
    struct outbox *outbox = link->outbox;
    Isokex__Link__Record *records = (Isokex__Link__Record *)record;
    Isokex__Link__Batch one = ISOKEX__LINK__BATCH__INIT;

    run_end(link);
    /* Batches of one record, end to end, are the encoding of a batch of them all. */
    one.n_records = 1;
    one.records = &records;
    if (outbox->size + isokex__link__batch__get_packed_size(&one) > BATCH_MAX_BYTES)
        seal(link, STREAM(TAG_MESSAGE));
    outbox->size += isokex__link__batch__pack(&one, outbox->batch + outbox->size);
    stream_will_flush(link);
}

static void take_header(struct link *link, const uint8_t *header, size_t size)
{
    struct stream *in = &link->session->in;
    uint8_t key[LINK_STREAM_KEY_BYTES];

    if (size != STREAM(HEADERBYTES)) {
        link_fail(link, "its stream does not start with a header");
        return;
    }
    stream_key(key, &in->secret, !link->dialled);
    (void)STREAM(init_pull)(&in->state, header, key); /* Any header is valid. */
    sodium_memzero(key, sizeof key);
    link->session->header_due = false;
    if (link->dialled && link->state == LINK_GREETING)
        link_greet(link);
}

void stream_receive(struct link *link, const uint8_t *frame, size_t size)
{
    struct session *session = link->session;
    uint8_t batch[BATCH_MAX_BYTES], tag;

    if (session->header_due) {
        take_header(link, frame, size);
        return;
    }
    if (STREAM(pull)(&session->in.state, batch, NULL, &tag, frame, size, NULL, 0) != 0) {
        link_fail(link, "a frame was lost, repeated or altered on the way");
        return;
    }
    if (tag != STREAM(TAG_MESSAGE) && tag != STREAM(TAG_FINAL)) {
        link_fail(link, "it sent a frame with an unknown tag");
        return;
    }
    session->heard_at = mesh_now(link->mesh);
    records_receive(link, batch, size - STREAM(ABYTES));
    if (tag == STREAM(TAG_FINAL) && link->state != LINK_CLOSED)
        renewal_on_stream_end(link);
}
