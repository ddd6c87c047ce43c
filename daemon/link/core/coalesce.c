/* Like records in a row travel as one: encoding and sealing each would cost as much as its key. */
#include <string.h>

#include "daemon/link/core/internal.h"

static void send_offers(struct link *link, const struct offer *first, uint32_t more, bool fresh)
{
    Isokex__Link__Offer offer = ISOKEX__LINK__OFFER__INIT;

    offer.number = first->number;
    offer.service = (char *)first->service;
    offer.length = (uint32_t)first->length;
    offer.ttl_ms = first->ttl;
    offer.fresh = fresh;
    offer.more = more;
    SEND(link, OFFER, offer, &offer);
}

void run_end(struct link *link)
{
    struct outbox *outbox = link->outbox;
    uint32_t length = outbox->run_length;

    if (!length)
        return;
    outbox->run_length = 0;
    if (outbox->run == BODY(OFFER)) {
        send_offers(link, &outbox->first, length - 1, false);
    } else if (outbox->run == BODY(ANSWER)) {
        Isokex__Link__Answer answer = ISOKEX__LINK__ANSWER__INIT;

        answer.number = outbox->first.number;
        answer.verdict = outbox->verdict;
        answer.more = length - 1;
        SEND(link, ANSWER, answer, &answer);
    } else {
        Isokex__Link__Release release = ISOKEX__LINK__RELEASE__INIT;

        release.ids = (ProtobufCBinaryData){length * LINK_ID_BYTES, (uint8_t *)outbox->ids};
        release.service = outbox->first.service;
        SEND(link, RELEASE, release, &release);
    }
}

/* Adds one to the run, or to a new one if it is not alike. Returns whether it is the first. */
static bool join(struct link *link, Isokex__Link__Record__BodyCase kind, bool alike)
{
    struct outbox *outbox = link->outbox;

    if (outbox->run != kind || !alike || outbox->run_length == MAX_RUN)
        run_end(link);
    outbox->run = kind;
    stream_will_flush(link);
    return outbox->run_length++ == 0;
}

static bool is_next(const struct outbox *outbox, uint64_t number)
{
    return number == outbox->first.number + outbox->run_length;
}

void send_offer(struct link *link, const struct offer *offer, bool fresh)
{
    struct outbox *outbox = link->outbox;
    struct offer *first = &outbox->first;

    if (fresh)
        send_offers(link, offer, 0, true);
    else if (join(link, BODY(OFFER),
                  is_next(outbox, offer->number) && offer->length == first->length &&
                      offer->ttl == first->ttl && strcmp(offer->service, first->service) == 0))
        *first = *offer;
    else if (outbox->run_length == MAX_RUN)
        stream_seal(link); /* The peer derives these while we derive the next. */
}

void send_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict)
{
    struct outbox *outbox = link->outbox;

    if (join(link, BODY(ANSWER), is_next(outbox, number) && verdict == outbox->verdict)) {
        outbox->first.number = number;
        outbox->verdict = verdict;
    }
}

void send_release(struct link *link, const uint8_t *id, const char *service)
{
    if (!link || stream_is_congested(link))
        return;

    struct outbox *outbox = link->outbox;
    if (join(link, BODY(RELEASE), strcmp(service, outbox->first.service) == 0))
        memcpy(outbox->first.service, service, strlen(service) + 1);
    memcpy(outbox->ids[outbox->run_length - 1], id, LINK_ID_BYTES);
}
