#include "daemon/link/core/records.h"

#include <string.h>

#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "proto/unpack.h"

static bool is_service(const char *name)
{
    return name_is_valid(name, strlen(name));
}

static bool is_length(uint32_t length)
{
    return length >= KEY_MIN_BYTES && length <= KEY_MAX_BYTES;
}

static bool is_period(uint64_t period)
{
    return period >= LINK_MIN_PERIOD_MS && period <= LINK_MAX_PERIOD_MS;
}

/* Every take_ function returns false if the record breaks the protocol. */

/* Each number must be one more than the last. A key's id derives from it, so no id comes twice. */
static bool take_number(struct link *link, uint64_t number)
{
    return number == stream_take_number(&link->session->in);
}

static bool take_hello(struct link *link, const Isokex__Link__Hello *hello)
{
    if (link->state != LINK_GREETING || link->session->terms.held_hello.version ||
        hello->version < 1 || !is_period(hello->renew_ms) || !is_period(hello->timeout_ms))
        return false;
    hello_receive(link, hello);
    return true;
}

static bool take_offer(struct link *link, const Isokex__Link__Offer *offer)
{
    return take_number(link, offer->number) && is_service(offer->service) &&
           is_length(offer->length) && offer->ttl_ms >= 1 && offer->ttl_ms <= LINK_MAX_PERIOD_MS &&
           strlen(offer->label) <= (link->session->terms.version >= 2 ? KEY_LABEL_MAX_BYTES : 0) &&
           offer->more < (offer->fresh ? 1 : MAX_RUN) &&
           stream_count_offer(&link->session->in, offer->more) && offers_on_offer(link, offer);
}

static bool take_answer(struct link *link, const Isokex__Link__Answer *answer)
{
    if (answer->number < 1 || answer->number > link->session->out.number ||
        answer->more >= MAX_RUN || (unsigned)answer->verdict > VERDICT(TTL_TOO_LONG))
        return false;
    for (uint32_t i = 0; i <= answer->more; i++)
        if (!calls_on_answer(link, answer->number + i, answer->verdict))
            return false;
    return true;
}

static bool take_probe(struct link *link, const Isokex__Link__Probe *probe)
{
    if (!take_number(link, probe->number) || !is_service(probe->service) ||
        probe->ttl_ms > LINK_MAX_PERIOD_MS)
        return false;
    offers_on_probe(link, probe);
    return true;
}

static bool take_release(struct link *link, const Isokex__Link__Release *release)
{
    size_t count = release->ids.len / LINK_ID_BYTES;

    if (count < 1 || count > MAX_RUN || release->ids.len % LINK_ID_BYTES ||
        !is_service(release->service))
        return false;
    shared_keys_on_release(link->remote, release->ids.data, count, release->service);
    return true;
}

static bool take_subscribe(struct link *link, const Isokex__Link__Subscribe *subscribe)
{
    return is_service(subscribe->service) && is_length(subscribe->length) &&
           (subscribe->period_ms == 0 || is_period(subscribe->period_ms)) &&
           watchers_on_subscribe(link, subscribe);
}

static bool take_prepare(struct link *link, const Isokex__Link__Prepare *prepare)
{
    if (link->session->terms.leads || !take_number(link, prepare->number) ||
        !is_service(prepare->service) || !is_length(prepare->length) ||
        !is_period(prepare->period_ms))
        return false;
    epochs_on_prepare(link, prepare);
    return true;
}

static bool take_epoch_step(struct link *link, uint64_t number, bool for_leader)
{
    const struct link_session *session = link->session;

    if (session->terms.leads != for_leader || number < 1 ||
        number > (for_leader ? session->out.number : session->in.number))
        return false;
    epochs_on_activate(link, number);
    return true;
}

static bool take_handshake(struct link *link, Isokex__Link__Record__BodyCase body,
                           ProtobufCBinaryData message)
{
    if (message.len == 0)
        return false;
    if (body == BODY(RENEWAL) || body == BODY(UPGRADE))
        return renewal_on_message(link, body == BODY(UPGRADE), message.data, message.len);
    if (body == BODY(FRESH_INITIATOR))
        offers_on_fresh_message(link, message.data, message.len);
    else
        link_handshake_receive(&link->session->calls.fresh_handshake, message.data, message.len);
    return true;
}

static bool is_in_turn(const struct link *link, Isokex__Link__Record__BodyCase body)
{
    switch (body) {
    case BODY(HELLO):
    case BODY(RENEWAL):
        return true; /* Their handlers know. */
    case BODY(ENDORSEMENT):
    case BODY(UPGRADE):
    case BODY(DECLINE):
    case BODY(INVITE):
        return link->session->terms.version != 1;
    default:
        return link->state == LINK_READY;
    }
}

static bool take_record(struct link *link, const Isokex__Link__Record *record)
{
    if (!is_in_turn(link, record->body_case))
        return false;
    switch (record->body_case) {
    case BODY(HELLO):
        return take_hello(link, record->hello);
    case BODY(KEEPALIVE):
        return true;
    case BODY(OFFER):
        return take_offer(link, record->offer);
    case BODY(PROBE):
        return take_probe(link, record->probe);
    case BODY(ANSWER):
        return take_answer(link, record->answer);
    case BODY(RELEASE):
        return take_release(link, record->release);
    case BODY(SUBSCRIBE):
        return take_subscribe(link, record->subscribe);
    case BODY(PREPARE):
        return take_prepare(link, record->prepare);
    case BODY(ACKNOWLEDGE):
        return take_epoch_step(link, record->acknowledge, true);
    case BODY(ACTIVATE):
        return take_epoch_step(link, record->activate, false);
    case BODY(ENDORSEMENT):
        endorsements_on_piece(link, record->endorsement);
        return true;
    case BODY(DECLINE):
        return renewal_on_decline(link);
    case BODY(INVITE):
        return renewal_on_invite(link);
    case BODY(RENEWAL):
    case BODY(UPGRADE):
    case BODY(FRESH_INITIATOR):
    case BODY(FRESH_RESPONDER): /* The four are bytes, in one place of the record's union. */
        return take_handshake(link, record->body_case, record->renewal);
    default:
        return false;
    }
}

static const char *record_name(const Isokex__Link__Record *record)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(record->base.descriptor, record->body_case);

    return field ? field->name : "unknown";
}

void records_receive(struct link *link, const uint8_t *bytes, size_t size)
{
    struct arena arena = {0};
    const Isokex__Link__Batch *batch =
        proto_unpack(&arena, &isokex__link__batch__descriptor, bytes, size);

    if (!batch)
        link_fail(link, arena.out_of_memory ? LINK_NO_MEMORY
                                            : LINK_VIOLATION("it sent malformed records"));
    for (size_t i = 0; batch && i < batch->n_records && link->state != LINK_CLOSED; i++)
        if (!take_record(link, batch->records[i]))
            link_fail(link, LINK_VIOLATION("it sent an unexpected or invalid record (%s)"),
                      record_name(batch->records[i]));
    arena_clear(&arena);
}
