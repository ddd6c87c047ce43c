#include "daemon/link/core/renewal.h"

#include "daemon/link/core/link_timer.h"
#include "daemon/link/core/mesh.h"
#include "daemon/link/core/session.h"
#include "daemon/link/core/throttle.h"
#include "daemon/util/log.h"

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

static void on_upgrade_declined(struct link *link, const char *reason)
{
    struct renewal *renewal = &link->session->renewal;

    log_info("the link with %s keeps its present cards for now: %s", QUOTE(link->remote->name),
             reason);
    renewal->declined = true;
    if (!link->dialled) {
        SEND(link, BODY(DECLINE), .decline = true);
        return;
    }
    renewal->used = true; /* If a renewal is due, it must still follow. */
    renewal->upgrade_at = throttle_upgrade(link);
    link_timer_update(link);
    hello_resume(link);
}

#define RENEWAL_IN(record) "renewal", BODY(record), .established = on_established

static const struct link_handshake_kind plain = {RENEWAL_IN(RENEWAL)};
static const struct link_handshake_kind upgrade = {
    RENEWAL_IN(UPGRADE), .declined = on_upgrade_declined, .seeks_newer_cards = true};
static const struct link_handshake_kind upgrade_answer = {RENEWAL_IN(RENEWAL),
                                                          .declined = on_upgrade_declined};
/* Version 1 cannot decline, so there a listener that lacks our new card ends the link. */
static const struct link_handshake_kind upgrade_in_version_1 = {RENEWAL_IN(RENEWAL),
                                                                .seeks_newer_cards = true};

void renewal_init(struct link *link)
{
    link->session->renewal.handshake = (struct link_handshake){link, .kind = &plain};
    note_new_secret(link);
}

void renewal_cancel(struct renewal *renewal)
{
    link_handshake_cancel(&renewal->handshake);
    list_remove(&renewal->in_ages);
}

static void begin(struct link_session *session, const struct link_handshake_kind *kind)
{
    struct renewal *renewal = &session->renewal;

    renewal->used = renewal->outdated = false;
    /* A dialler tries again at its next renewal. A listener still owes its invitation. */
    if (renewal->handshake.link->dialled || kind != &plain)
        renewal->declined = false;
    renewal->handshake.kind = kind;
    link_handshake_set_context(&renewal->handshake, session->in.secret.session, SESSION_BYTES);
}

uint64_t renewal_due(const struct link *link)
{
    const struct renewal *renewal = &link->session->renewal;

    if (!link->dialled || renewal->handshake.running || renewal->has_next)
        return NEVER;
    return earlier(renewal->outdated ? renewal->upgrade_at : NEVER,
                   renewal->keyed_at + link->session->terms.renew);
}

void renewal_upgrade(struct link *link)
{
    begin(link->session, link->session->terms.version == 1 ? &upgrade_in_version_1 : &upgrade);
    link_handshake_start(&link->session->renewal.handshake, NULL);
}

void renewal_start(struct link *link)
{
    struct link_session *session = link->session;
    struct renewal *renewal = &session->renewal;
    struct mesh *mesh = link->mesh;

    if (!renewal->used && !renewal->outdated && list_empty(&link->remote->watches.all)) {
        link_close(link);
    } else if (!renewal->declined && mesh_now(mesh) >= renewal->upgrade_at &&
               mesh->callbacks->cards(mesh->data, &session->in.secret) == CARDS_OUTDATED) {
        renewal_upgrade(link);
    } else {
        begin(session, &plain);
        link_handshake_start(&renewal->handshake, NULL);
    }
}

bool renewal_on_message(struct link *link, bool is_upgrade, const uint8_t *message, size_t size)
{
    struct renewal *renewal = &link->session->renewal;
    struct link_handshake *handshake = &renewal->handshake;
    bool is_early = link->state != LINK_READY;

    if (link->dialled && is_upgrade)
        return false;
    if (link->dialled || handshake->running || handshake->first || renewal->has_next) {
        link_handshake_receive(handshake, message, size);
        return true;
    }
    /* Before the Hellos there may be one upgrade, which counts as part of the opening. */
    if (is_early && (!is_upgrade || renewal->answered_early))
        return false;
    renewal->answered_early |= is_early;

    /* The throttle reads `outdated`, so ask it before that is cleared. */
    (void)link_handshake_keep_first(handshake, message, size,
                                    is_early ? 0 : throttle_renewal(link));
    begin(link->session, is_upgrade ? &upgrade_answer : &plain);
    return true;
}

bool renewal_on_decline(struct link *link)
{
    struct link_handshake *handshake = &link->session->renewal.handshake;

    if (handshake->kind != &upgrade || !handshake->running || !handshake->has_sent)
        return false;
    link_handshake_cancel(handshake);
    on_upgrade_declined(
        link,
        "the peer cannot answer on the newer ones; check that it has this host's newest card");
    return true;
}

bool renewal_on_invite(struct link *link)
{
    if (link->dialled)
        renewal_review(link);
    return link->dialled;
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
    hello_resume(link);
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
        return;
    }
    /* The change may be the one for lack of which the last upgrade was declined. */
    if (renewal->declined && !link->dialled)
        SEND(link, BODY(INVITE), .invite = true);
    renewal->declined = false;
    if (status == CARDS_OUTDATED) {
        renewal->outdated = true;
        link_timer_update(link);
    }
}

uint64_t renewal_oldest_secret(const struct mesh *mesh)
{
    const struct list *all = &mesh->secrets_by_age;

    return list_empty(all) ? NEVER : container_of(all->next, struct renewal, in_ages)->keyed_at;
}
