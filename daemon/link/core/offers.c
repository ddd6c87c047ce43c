/* The far end of `new`, `ping` and `release`, and the keys that both ends hold. */
#include <string.h>

#include "daemon/link/core/internal.h"

static void label_key(struct key_label *label, struct mesh *mesh, const struct ake_result *secret,
                      const char *service, uint32_t maker)
{
    key_label_init(label, secret, service, maker);
    label->unlisted = maker == MADE_BY_PEER && !mesh->operations->is_listed(mesh->world, service);
}

enum store_status key_has_room(struct mesh *mesh, const struct ake_result *secret,
                               const char *service, uint32_t maker, size_t quota)
{
    struct key_label label;

    label_key(&label, mesh, secret, service, maker);
    return store_admits(&mesh->store, &label, (struct store_limits){mesh->limits.keys, quota});
}

enum store_status key_derive(struct mesh *mesh, struct key_entry **entry,
                             const struct ake_result *secret, const struct offer *offer,
                             uint32_t maker, size_t quota)
{
    struct key_label label;
    uint8_t id[LINK_ID_BYTES];

    label_key(&label, mesh, secret, offer->service, maker);
    link_derive_id(id, secret->master,
                   maker == MADE_BY_PEER ? secret->peer_fingerprint : secret->own_fingerprint,
                   offer->number);

    enum store_status status =
        store_add(&mesh->store, entry, id, &label, mesh_now(mesh) + offer->ttl,
                  (struct store_limits){mesh->limits.keys, quota});
    if (status == STORE_OK) {
        (*entry)->length = offer->length;
        link_derive_key((*entry)->key, offer->length, secret->master, LINK_KEY_NEW, offer->service,
                        id);
    }
    return status;
}

/* The context is the session of the stream that carried the Offer, and the Offer's number. */
void fresh_bind(struct link_handshake *channel, const struct stream *carrier)
{
    uint8_t context[SESSION_BYTES + 8];

    memcpy(context, carrier->secret.session, SESSION_BYTES);
    for (int i = 0; i < 8; i++)
        context[SESSION_BYTES + i] = (uint8_t)(carrier->number >> (8 * i));
    channel_bind(channel, "fresh", context, sizeof context);
}

static void answer(struct link *link, uint64_t number, Isokex__Link__Answer__Verdict verdict)
{
    link->session->used = true;
    send_answer(link, number, verdict);
}

static Isokex__Link__Answer__Verdict take_key(struct mesh *mesh, const struct ake_result *secret,
                                              const struct offer *offer)
{
    struct key_entry *entry;

    if (!mesh->operations->grants(mesh->world, secret, offer->service, "offer", NULL))
        return VERDICT(DENIED);
    if (offer->ttl > mesh->limits.max_ttl)
        return VERDICT(TTL_TOO_LONG);
    if (key_derive(mesh, &entry, secret, offer, MADE_BY_PEER, mesh->limits.keys_per_peer) !=
        STORE_OK)
        return VERDICT(FULL);
    mesh->figures.keys_taken++;
    return VERDICT(ACCEPTED);
}

/* What take_key would say of a key from the link's secret. `action` is for the audit of a denial.
 */
static Isokex__Link__Answer__Verdict foresee(struct link *link, const char *service, uint64_t ttl,
                                             const char *action)
{
    struct mesh *mesh = link->mesh;
    const struct ake_result *secret = &link->session->in.secret;

    if (!mesh->operations->grants(mesh->world, secret, service, NULL, NULL) &&
        !mesh->operations->grants(mesh->world, secret, service, action, NULL))
        return VERDICT(DENIED);
    if (ttl > mesh->limits.max_ttl)
        return VERDICT(TTL_TOO_LONG);
    if (key_has_room(mesh, secret, service, MADE_BY_PEER, mesh->limits.keys_per_peer) != STORE_OK)
        return VERDICT(FULL);
    return VERDICT(ACCEPTED);
}

/* A sender that speaks version 1 ends the link if the answer comes before its handshake has ended,
 * and then dials and offers again. So it gets the handshake, within its share, and then the
 * refusal. */
static void on_fresh_offer(struct link *link, const struct offer *offer)
{
    struct session *session = link->session;
    bool answers_early = session->version >= 2;
    Isokex__Link__Answer__Verdict verdict =
        foresee(link, offer->service, offer->ttl, answers_early ? "offer" : NULL);

    if (verdict != VERDICT(ACCEPTED) && answers_early) {
        session->peer_fresh_state = FRESH_REFUSED;
        answer(link, offer->number, verdict);
        return;
    }
    session->peer_offer = *offer;
    session->peer_fresh_state = FRESH_OFFERED;
    session->peer_fresh.turn_at =
        verdict == VERDICT(ACCEPTED) ? 0 : share_book_refusal(link->remote);
    fresh_bind(&session->peer_fresh, &session->in);
}

void offers_on_fresh_message(struct link *link, const uint8_t *message, size_t size)
{
    struct session *session = link->session;
    enum fresh_state state = session->peer_fresh_state;

    session->peer_fresh_state = FRESH_NONE;
    if (state == FRESH_OFFERED)
        channel_respond_later(&session->peer_fresh, message, size);
    else if (state == FRESH_NONE)
        channel_receive(&session->peer_fresh, message, size);
}

void offers_on_offer(struct link *link, const Isokex__Link__Offer *record)
{
    struct session *session = link->session;
    struct offer offer = {
        .number = record->number, .length = record->length, .ttl = record->ttl_ms};

    memcpy(offer.service, record->service, strlen(record->service));
    if (record->fresh) {
        on_fresh_offer(link, &offer);
        return;
    }
    for (; offer.number <= record->number + record->more; offer.number++)
        answer(link, offer.number, take_key(link->mesh, &session->in.secret, &offer));
}

static void send_fresh(struct link *link, const uint8_t *message, size_t size)
{
    SEND(link, FRESH_RESPONDER, fresh_responder, {size, (uint8_t *)message});
}

static void on_fresh(struct link *link, const struct ake_result *secret)
{
    struct offer *offer = &link->session->peer_offer;

    answer(link, offer->number, take_key(link->mesh, secret, offer));
    offer->number = 0;
}

void offers_init(struct link *link)
{
    link->session->peer_fresh =
        (struct link_handshake){.link = link, .send = send_fresh, .established = on_fresh};
}

void offers_on_probe(struct link *link, const Isokex__Link__Probe *probe)
{
    struct mesh *mesh = link->mesh;
    Isokex__Link__Answer__Verdict verdict = VERDICT(ACCEPTED);

    if (probe->ttl_ms)
        verdict = foresee(link, probe->service, probe->ttl_ms, "offer");
    else if (!mesh->operations->grants(mesh->world, &link->session->in.secret, probe->service,
                                       "probe", NULL))
        verdict = VERDICT(DENIED);
    answer(link, probe->number, verdict);
}

void offers_on_release(struct link *link, const uint8_t *id, const char *service)
{
    struct mesh *mesh = link->mesh;
    struct key_entry *entry = store_find(&mesh->store, id, service, mesh_now(mesh));

    if (entry && strcmp(entry->label->peer, link->remote->name) == 0)
        store_erase(&mesh->store, entry);
}

void shared_keys_release(struct mesh *mesh, const uint8_t *id, const char *service)
{
    struct key_entry *entry = store_find(&mesh->store, id, service, mesh_now(mesh));

    if (!entry)
        return;

    struct remote *remote = remote_find(mesh, entry->label->peer);
    if (remote)
        send_release(remote->link, id, service);
    store_erase(&mesh->store, entry);
}

bool shared_keys_get(struct mesh *mesh, struct key_view *key, const uint8_t *id,
                     const char *service)
{
    uint64_t now = mesh_now(mesh);
    const struct key_entry *entry = store_find(&mesh->store, id, service, now);

    if (entry)
        *key = (struct key_view){entry->id, entry->key, entry->length, entry->label,
                                 entry->expiry.time - now};
    return entry != NULL;
}
