#include "daemon/link/core/stream.h"

#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "proto/frame.h"

#define STREAM(name) crypto_secretstream_xchacha20poly1305_##name

/* The most bytes that may wait to be sent. As long as the peer reads at all, MAX_UNANSWERED keeps
 * the records that we cannot leave out far below this. */
#define MAX_BACKLOG_BYTES ((size_t)4 << 20)

_Static_assert(LINK_MAX_FRAME == BATCH_MAX_BYTES + STREAM(ABYTES), "a frame holds one batch");

static void derive_key(uint8_t key[LINK_STREAM_KEY_BYTES], const struct ake_result *secret,
                       bool from_dialler)
{
    uint8_t other[LINK_STREAM_KEY_BYTES];

    link_derive_stream_keys(from_dialler ? key : other, from_dialler ? other : key, secret->master);
    sodium_memzero(other, sizeof other);
}

/* ---- Sending ---- */

void stream_start_out(struct link *link, const struct ake_result *secret)
{
    struct stream *out = &link->session->out;
    uint8_t key[LINK_STREAM_KEY_BYTES], header[STREAM(HEADERBYTES)];

    out->secret = *secret;
    derive_key(key, secret, link->dialled);
    STREAM(init_push)(&out->state, header, key);
    sodium_memzero(key, sizeof key);
    link_write(link, header, sizeof header);
}

static void seal(struct link *link, uint8_t tag)
{
    crypto_secretstream_xchacha20poly1305_state *state = &link->session->out.state;
    uint8_t frame[FRAME_HEADER_SIZE + LINK_MAX_FRAME], *body = frame + FRAME_HEADER_SIZE;
    struct outbox *outbox = link->outbox;

    (void)STREAM(push)(state, body, NULL, outbox->batch, outbox->size, NULL, 0, tag);
    link_write_in_place(link, frame, outbox->size + STREAM(ABYTES));
    outbox->size = 0;
}

void stream_restart_out(struct link *link, const struct ake_result *secret)
{
    coalesce_end_run(link);
    seal(link, STREAM(TAG_FINAL));
    stream_start_out(link, secret);
}

void stream_seal(struct link *link)
{
    coalesce_end_run(link);
    if (link->outbox->size)
        seal(link, STREAM(TAG_MESSAGE));
}

void stream_flush_all(struct mesh *mesh)
{
    for (struct list *node; (node = list_pop(&mesh->unflushed_links));) {
        struct link *link = container_of(node, struct link, in_unflushed);

        stream_seal(link);
        list_remove(node); /* Ending the run has queued the link again. */
        link->session->in.offers = 0;
        if (link->backlog > MAX_BACKLOG_BYTES)
            link_fail(link, "the peer does not read what it is sent; check that host's load");
    }
}

void stream_flush_later(struct link *link)
{
    link->session->out.active_at = mesh_now(link->mesh);
    if (link->state != LINK_CLOSED && list_empty(&link->in_unflushed))
        list_append(&link->mesh->unflushed_links, &link->in_unflushed);
}

void stream_send(struct link *link, const Isokex__Link__Record *record)
{
    struct outbox *outbox = link->outbox;
    Isokex__Link__Record *records = (Isokex__Link__Record *)record;
    Isokex__Link__Batch one = ISOKEX__LINK__BATCH__INIT;

    coalesce_end_run(link);
    /* In protobuf, several batches of one record, end to end, decode as one batch of them all. */
    one.n_records = 1;
    one.records = &records;
    if (outbox->size + isokex__link__batch__get_packed_size(&one) > BATCH_MAX_BYTES)
        seal(link, STREAM(TAG_MESSAGE));
    outbox->size += isokex__link__batch__pack(&one, outbox->batch + outbox->size);
    stream_flush_later(link);
}

/* ---- Receiving ---- */

void stream_start_in(struct link *link, const struct ake_result *secret)
{
    struct stream *in = &link->session->in;

    in->secret = *secret;
    sodium_memzero(&in->state, sizeof in->state);
    in->header_due = true;
}

/* A few bytes of Offer ask for many hashes, so this bounds the work between two calls of mesh_run.
 * The factor 2 allows for answers that we sent before the flush, in a batch that was full. */
bool stream_count_offer(struct stream *in, uint32_t more)
{
    in->number += more;
    in->offers += 1 + more;
    return in->offers <= 2 * MAX_UNANSWERED;
}

static void take_header(struct link *link, const uint8_t *header, size_t size)
{
    struct stream *in = &link->session->in;
    uint8_t key[LINK_STREAM_KEY_BYTES];

    if (size != STREAM(HEADERBYTES)) {
        link_fail(link, LINK_VIOLATION("its encrypted stream does not start with a header"));
        return;
    }
    derive_key(key, &in->secret, !link->dialled);
    (void)STREAM(init_pull)(&in->state, header, key); /* It accepts every header. */
    sodium_memzero(key, sizeof key);
    in->header_due = false;
    if (!link->session->terms.greeted)
        hello_greet(link);
}

void stream_receive(struct link *link, const uint8_t *frame, size_t size)
{
    struct stream *in = &link->session->in;
    uint8_t batch[BATCH_MAX_BYTES], tag;

    if (in->header_due) {
        take_header(link, frame, size);
    } else if (STREAM(pull)(&in->state, batch, NULL, &tag, frame, size, NULL, 0) != 0) {
        link_fail(link, "data was lost, repeated or altered on the way; check the network and any "
                        "proxy between the hosts");
    } else if (tag != STREAM(TAG_MESSAGE) && tag != STREAM(TAG_FINAL)) {
        link_fail(link, LINK_VIOLATION("it sent a frame with an unknown tag"));
    } else {
        in->active_at = mesh_now(link->mesh);
        records_receive(link, batch, size - STREAM(ABYTES));
        if (tag == STREAM(TAG_FINAL) && link->state != LINK_CLOSED)
            renewal_on_stream_end(link);
    }
}
