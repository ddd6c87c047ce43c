/* A link's encryption: batches of records inside libsodium's secretstream, one stream each way. */
#ifndef ISOKEX_LINK_CORE_STREAM_H
#define ISOKEX_LINK_CORE_STREAM_H

#include <sodium.h>

#include "daemon/link/core/coalesce.h"
#include "proto/message.h"

/* Sends one record:
 *
 *     SEND(link, BODY(ACTIVATE), .activate = number);
 *     SEND(link, BODY(PROBE), FIELD(Probe, probe, .number = number, .service = service));
 */
#define SEND(link, body, ...)                                                                      \
    stream_send(link, MESSAGE(Link__Record, link__record, .body_case = (body), __VA_ARGS__))
#define FIELD(Type, field, ...) .field = MESSAGE(Link__##Type, link__##field, __VA_ARGS__)

/* One direction of a link. The two change to a renewed secret at different moments, and the key
 * that a record announces derives from the secret of the stream that carries the record. */
struct stream {
    struct ake_result secret;
    crypto_secretstream_xchacha20poly1305_state state;
    uint64_t number;    /* That of the last Offer, Probe or Prepare. */
    uint64_t active_at; /* When a record was last queued, or a batch last arrived. */
    uint32_t offers;    /* Incoming only: how many have arrived since we last flushed. */
    bool header_due;    /* Incoming only: the next frame is the header of a new stream. */
};

/* The records that wait to be encrypted: an encoded batch, and then a run that may still grow. */
struct outbox {
    struct record_run run; /* Only coalesce.c changes it. */
    size_t size;
    uint8_t batch[BATCH_MAX_BYTES];
};

/* Each starts one direction's stream under this secret. The last first ends the present one. */
void stream_start_in(struct link *link, const struct ake_result *secret);
void stream_start_out(struct link *link, const struct ake_result *secret);
void stream_restart_out(struct link *link, const struct ake_result *secret);

/* Adds a record to the outbox, which is sent when it is full, and by the next mesh_run. */
void stream_send(struct link *link, const Isokex__Link__Record *record);

/* Makes the next mesh_run send the outbox. */
void stream_flush_later(struct link *link);

/* Encrypts and sends the outbox now. */
void stream_seal(struct link *link);

/* Sends each outbox that has records, and fails each such link whose peer has stopped reading. */
void stream_flush_all(struct mesh *mesh);

void stream_receive(struct link *link, const uint8_t *frame, size_t size);

/* Counts an incoming Offer whose own number has been taken, and takes `more` further numbers.
 * Returns false if the peer has clearly exceeded MAX_UNANSWERED. */
bool stream_count_offer(struct stream *in, uint32_t more);

static inline uint64_t stream_take_number(struct stream *stream)
{
    return ++stream->number;
}

#endif
