#include "daemon/link/core/renewal.h"

#include "daemon/link/core/link_timer.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "daemon/link/core/throttle.h"

static void note_new_secret(struct link *link)
{
    link->session->renewal.keyed_at = mesh_now(link->mesh);
    list_move_to_end(&link->mesh->secrets_by_age, &link->session->renewal.in_ages);
}

static void on_established(struct link *link, const struct ake_result *secret)
{
    link->session->renewal.next = *secret;
    link->session->renewal.has_next = true;
    if (!link->dialled)
        stream_restart_out(link, secret);
}

void renewal_init(struct link *link)
{
    static const struct link_handshake_kind kind = {"renewal", BODY(RENEWAL), on_established};

    link->session->renewal.handshake = (struct link_handshake){link, .kind = &kind};
    note_new_secret(link);
}

void renewal_cancel(struct renewal *renewal)
{
    link_handshake_cancel(&renewal->handshake);
    list_remove(&renewal->in_ages);
}

static void begin(struct link_session *session)
{
    struct renewal *renewal = &session->renewal;

    renewal->used = renewal->outdated = false;
    link_handshake_set_context(&renewal->handshake, session->in.secret.session, SESSION_BYTES);
}

uint64_t renewal_due(const struct link *link)
{
    const struct renewal *renewal = &link->session->renewal;

    if (!link->dialled || renewal->handshake.running || renewal->has_next)
        return NEVER;
    return renewal->outdated ? 0 : renewal->keyed_at + link->session->terms.renew;
}

void renewal_start(struct link *link)
{
    struct renewal *renewal = &link->session->renewal;

    if (renewal->used || renewal->outdated || !list_empty(&link->remote->watches.all)) {
        begin(link->session);
        link_handshake_start(&renewal->handshake, NULL);
    } else {
        link_close(link);
    }
}

void renewal_on_message(struct link *link, const uint8_t *message, size_t size)
{
    struct link_handshake *handshake = &link->session->renewal.handshake;

    if (link->dialled || handshake->running || handshake->first ||
        link->session->renewal.has_next) {
        link_handshake_receive(handshake, message, size);
    } else {
        /* The throttle reads `outdated`, so ask it before that is cleared. */
        (void)link_handshake_keep_first(handshake, message, size, throttle_renewal(link));
        begin(link->session);
    }
}

void renewal_on_stream_end(struct link *link)
{
    struct renewal *renewal = &link->session->renewal;

    if (!renewal->has_next) {
        link_fail(link, LINK_VIOLATION("it ended its encrypted stream without a renewal"));
        return;
    }
    stream_start_in(link, &renewal->next);
    if (link->dialled)
        stream_restart_out(link, &renewal->next);
    sodium_memzero(&renewal->next, sizeof renewal->next);
    renewal->has_next = false;
    note_new_secret(link);
    link->mesh->figures.renewals++;
    link_timer_update(link);
}

void renewal_review(struct link *link)
{
    if (!link->session)
        return; /* The opening handshake will notice the change by itself. */

    struct renewal *renewal = &link->session->renewal;
    enum card_status status = link->mesh->callbacks->cards(
        link->mesh->data, renewal->has_next ? &renewal->next : &link->session->in.secret);
    if (status == CARDS_REMOVED) {
        link_fail(link, "the card with which the peer authenticated has been removed here");
    } else if (status == CARDS_OUTDATED) {
        renewal->outdated = true;
        link_timer_update(link);
    }
}

uint64_t renewal_oldest_secret(const struct mesh *mesh)
{
    const struct list *all = &mesh->secrets_by_age;

    return list_empty(all) ? NEVER : container_of(all->next, struct renewal, in_ages)->keyed_at;
}
