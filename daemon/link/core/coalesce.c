#include "daemon/link/core/coalesce.h"

#include <string.h>

#include "daemon/link/core/link.h"
#include "daemon/link/core/stream.h"

/* While more than this waits to be sent, releases are left out. */
#define CONGESTED_BYTES ((size_t)1 << 20)

static void send_offers(struct link *link, const struct key_offer *first, uint32_t more, bool fresh)
{
    SEND(link, BODY(OFFER),
         FIELD(Offer, offer, .number = first->number, .service = (char *)first->service,
               .length = (uint32_t)first->length, .ttl_ms = first->ttl, .fresh = fresh,
               .more = more, .label = (char *)first->label));
}

void coalesce_end_run(struct link *link)
{
    struct record_run *run = &link->outbox->run;
    uint32_t length = run->length;

    if (!length)
        return;
    run->length = 0; /* First, because stream_send calls this function. */
    if (run->kind == BODY(OFFER))
        send_offers(link, &run->first, length - 1, false);
    else if (run->kind == BODY(ANSWER))
        SEND(link, BODY(ANSWER),
             FIELD(Answer, answer, .number = run->first.number, .verdict = run->verdict,
                   .more = length - 1));
    else
        SEND(link, BODY(RELEASE),
             FIELD(Release, release, .ids = {length * LINK_ID_BYTES, (uint8_t *)run->ids},
                   .service = run->first.service));
}

/* Lengthens the run by one, or starts a new run if the item does not fit. Returns whether it
 * started one, which the caller must then describe. */
static bool join(struct link *link, Isokex__Link__Record__BodyCase kind, bool alike)
{
    struct record_run *run = &link->outbox->run;

    if (run->kind != kind || !alike || run->length == MAX_RUN)
        coalesce_end_run(link);
    run->kind = kind;
    if (run->length == 0)
        stream_flush_later(link);
    return run->length++ == 0;
}

static bool is_next(const struct record_run *run, uint64_t number)
{
    return number == run->first.number + run->length;
}

static void join_offer(struct link *link, const struct key_offer *offer, uint64_t number)
{
    struct record_run *run = &link->outbox->run;
    struct key_offer *first = &run->first;

    if (join(link, BODY(OFFER),
             is_next(run, number) && offer->length == first->length && offer->ttl == first->ttl &&
                 strcmp(offer->service, first->service) == 0 &&
                 strcmp(offer->label, first->label) == 0)) {
        *first = *offer;
        first->number = number;
    } else if (run->length == MAX_RUN) {
        stream_seal(link); /* So that the peer derives these keys while we derive the next. */
    }
}

void coalesce_offer(struct link *link, const struct key_offer *offer, bool fresh)
{
    if (fresh)
        send_offers(link, offer, 0, true);
    else
        for (size_t i = 0; i < offer->count; i++)
            join_offer(link, offer, offer->number + i);
}

void coalesce_answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict)
{
    struct record_run *run = &link->outbox->run;

    if (join(link, BODY(ANSWER), is_next(run, number) && verdict == run->verdict)) {
        run->first.number = number;
        run->verdict = verdict;
    }
}

void coalesce_release(struct link *link, const uint8_t *id, const char *service)
{
    if (!link || link->backlog > CONGESTED_BYTES)
        return;

    struct record_run *run = &link->outbox->run;
    if (join(link, BODY(RELEASE), strcmp(service, run->first.service) == 0))
        memcpy(run->first.service, service, strlen(service) + 1);
    memcpy(run->ids[run->length - 1], id, LINK_ID_BYTES);
}
