#include "daemon/link/core/offers.h"

#include <string.h>

#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "daemon/link/core/throttle.h"

static void answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict)
{
    renewal_note_use(&link->session->renewal);
    coalesce_answer(link, number, verdict);
}

/* Derives and stores the offered key, if policy and the limits allow it. */
static Isokex__Link__Answer__Verdict take_key(struct mesh *mesh, const struct ake_result *secret,
                                              const struct key_offer *offer)
{
    uint8_t id[LINK_ID_BYTES];

    if (!mesh->callbacks->grants(mesh->data, secret, offer->service, "offer", NULL))
        return VERDICT(DENIED);
    if (offer->ttl > mesh->limits.max_ttl)
        return VERDICT(TTL_TOO_LONG);
    if (shared_keys_derive(mesh, id, secret, offer, MADE_BY_PEER, mesh->limits.keys_per_peer) !=
        KEY_STORE_OK)
        return VERDICT(FULL);
    mesh->figures.keys_taken++;
    return VERDICT(ACCEPTED);
}

/* What take_key would return for a key from the link's secret. No key is granted here, so only a
 * denial is audited, as `action`, and not even that if `action` is NULL. */
static Isokex__Link__Answer__Verdict predict(struct link *link, const char *service, uint64_t ttl,
                                             const char *action)
{
    struct mesh *mesh = link->mesh;
    const struct ake_result *secret = &link->session->in.secret;

    if (!mesh->callbacks->grants(mesh->data, secret, service, NULL, NULL) &&
        !mesh->callbacks->grants(mesh->data, secret, service, action, NULL))
        return VERDICT(DENIED);
    if (ttl > mesh->limits.max_ttl)
        return VERDICT(TTL_TOO_LONG);
    if (shared_keys_check_room(mesh, secret, service, MADE_BY_PEER, mesh->limits.keys_per_peer) !=
        KEY_STORE_OK)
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
        predict(link, offer->service, offer->ttl, refuses_early ? "offer" : NULL);

    if (verdict != VERDICT(ACCEPTED) && refuses_early) {
        fresh->next_message = FRESH_DROP;
        answer(link, offer->number, verdict);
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
    struct key_offer offer = {record->number, .length = record->length, .ttl = record->ttl_ms};

    if (record->fresh && link->session->peer_fresh.offer.number)
        return false;
    memcpy(offer.service, record->service, strlen(record->service));
    if (record->fresh)
        on_fresh_offer(link, &offer);
    else
        for (; offer.number <= record->number + record->more; offer.number++)
            answer(link, offer.number, take_key(link->mesh, &link->session->in.secret, &offer));
    return true;
}

static void on_fresh_secret(struct link *link, const struct ake_result *secret)
{
    struct key_offer *offer = &link->session->peer_fresh.offer;

    answer(link, offer->number, take_key(link->mesh, secret, offer));
    offer->number = 0;
}

void offers_init(struct link *link)
{
    static const struct link_handshake_kind kind = {"fresh", BODY(FRESH_RESPONDER),
                                                    on_fresh_secret};

    link->session->peer_fresh.handshake = (struct link_handshake){link, .kind = &kind};
}

void offers_on_probe(struct link *link, const Isokex__Link__Probe *probe)
{
    struct mesh *mesh = link->mesh;
    Isokex__Link__Answer__Verdict verdict = VERDICT(ACCEPTED);

    if (probe->ttl_ms)
        verdict = predict(link, probe->service, probe->ttl_ms, "offer");
    else if (!mesh->callbacks->grants(mesh->data, &link->session->in.secret, probe->service,
                                      "probe", NULL))
        verdict = VERDICT(DENIED);
    answer(link, probe->number, verdict);
}
