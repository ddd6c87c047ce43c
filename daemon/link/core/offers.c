#include "daemon/link/core/offers.h"

#include <string.h>

#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "daemon/link/core/throttle.h"

static void answer(struct link *link, uint64_t number, size_t count,
                   Isokex__Link__Answer__Verdict verdict)
{
    renewal_note_use(&link->session->renewal);
    for (size_t i = 0; i < count; i++)
        coalesce_answer(link, number + i, verdict);
}

/* Derives and stores as many of the offered keys as policy and the limits allow, and answers for
 * each. Needs at most MAX_RUN keys. */
static void take_keys(struct link *link, const struct ake_result *secret,
                      const struct key_offer *offer)
{
    struct mesh *mesh = link->mesh;
    Isokex__Link__Answer__Verdict refusal = VERDICT(FULL);
    uint8_t ids[MAX_RUN * LINK_ID_BYTES];
    size_t taken = 0;

    if (!mesh->callbacks->grants(mesh->data, secret, offer->service, "offer", offer->count, NULL))
        refusal = VERDICT(DENIED);
    else if (offer->ttl > mesh->limits.max_ttl)
        refusal = VERDICT(TTL_TOO_LONG);
    else
        (void)shared_keys_derive(mesh, ids, &taken, secret, offer, MADE_BY_PEER,
                                 mesh->limits.keys_per_peer);
    mesh->figures.keys_taken += taken;
    answer(link, offer->number, taken, VERDICT(ACCEPTED));
    answer(link, offer->number + taken, offer->count - taken, refusal);
}

/* What take_keys would answer for a key from the link's secret. No key is granted here, so only a
 * denial is audited, as `action`, and not even that if `action` is NULL. */
static Isokex__Link__Answer__Verdict predict(struct link *link, const char *service,
                                             const char *label, uint64_t ttl, const char *action)
{
    struct mesh *mesh = link->mesh;
    const struct ake_result *secret = &link->session->in.secret;

    if (!mesh->callbacks->grants(mesh->data, secret, service, NULL, 1, NULL) &&
        !mesh->callbacks->grants(mesh->data, secret, service, action, 1, NULL))
        return VERDICT(DENIED);
    if (ttl > mesh->limits.max_ttl)
        return VERDICT(TTL_TOO_LONG);
    if (shared_keys_check_room(mesh, secret, service, label, 1, MADE_BY_PEER,
                               mesh->limits.keys_per_peer) != KEY_STORE_OK)
        return VERDICT(FULL);
    return VERDICT(ACCEPTED);
}

/* In version 2 a refusal goes out at once. A peer that speaks version 1 would end the link on an
 * answer before M3, and then dial and offer again. So for such a peer we run the handshake, at a
 * throttled rate, and refuse after it. */
static void on_fresh_offer(struct link *link, const struct key_offer *offer)
{
    struct fresh_offer *fresh = &link->session->peer_fresh;
    bool refuses_early = link->session->terms.version >= 2;
    Isokex__Link__Answer__Verdict verdict =
        predict(link, offer->service, offer->label, offer->ttl, refuses_early ? "offer" : NULL);

    if (verdict != VERDICT(ACCEPTED) && refuses_early) {
        fresh->next_message = FRESH_DROP;
        answer(link, offer->number, 1, verdict);
        return;
    }
    fresh->offer = *offer;
    fresh->next_message = FRESH_START;
    fresh->respond_at = verdict == VERDICT(ACCEPTED) ? 0 : throttle_refused_key(link->remote);
    link_handshake_set_fresh_context(&fresh->handshake, &link->session->in);
}

void offers_on_fresh_message(struct link *link, const uint8_t *message, size_t size)
{
    struct fresh_offer *fresh = &link->session->peer_fresh;

    if (fresh->next_message == FRESH_START)
        (void)link_handshake_keep_first(&fresh->handshake, message, size, fresh->respond_at);
    else if (fresh->next_message == FRESH_PASS_ON)
        link_handshake_receive(&fresh->handshake, message, size);
    fresh->next_message = FRESH_PASS_ON;
}

bool offers_on_offer(struct link *link, const Isokex__Link__Offer *record)
{
    struct key_offer offer = {record->number, 1 + record->more, .length = record->length,
                              .ttl = record->ttl_ms};

    if (record->fresh && link->session->peer_fresh.offer.number)
        return false;
    memcpy(offer.service, record->service, strlen(record->service));
    memcpy(offer.label, record->label, strlen(record->label));
    if (record->fresh)
        on_fresh_offer(link, &offer);
    else
        take_keys(link, &link->session->in.secret, &offer);
    return true;
}

static void on_fresh_secret(struct link *link, const struct ake_result *secret)
{
    struct key_offer *offer = &link->session->peer_fresh.offer;

    take_keys(link, secret, offer);
    offer->number = 0;
}

void offers_init(struct link *link)
{
    static const struct link_handshake_kind kind = {"fresh", BODY(FRESH_RESPONDER),
                                                    .established = on_fresh_secret};

    link->session->peer_fresh.handshake = (struct link_handshake){link, .kind = &kind};
}

void offers_on_probe(struct link *link, const Isokex__Link__Probe *probe)
{
    struct mesh *mesh = link->mesh;
    Isokex__Link__Answer__Verdict verdict = VERDICT(ACCEPTED);

    if (probe->ttl_ms)
        verdict = predict(link, probe->service, "", probe->ttl_ms, "offer");
    else if (!mesh->callbacks->grants(mesh->data, &link->session->in.secret, probe->service,
                                      "probe", 1, NULL))
        verdict = VERDICT(DENIED);
    answer(link, probe->number, 1, verdict);
}
