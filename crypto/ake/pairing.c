#include "crypto/ake/flows.h"
#include "crypto/base/ct.h"

bool suites_check_equal(const struct identity *identity, const struct card *peer,
                        struct fault *fault)
{
    return peer->suite.id == identity->card->suite.id ||
           fault_set(fault, FAULT_WRONG_SUITE,
                     "the card for \"%s\" is in %s, but the identity is in %s", peer->name,
                     suite_name(peer->suite).text, suite_name(identity->card->suite).text);
}

bool pairing_start(struct job_list *list, const struct identity *identity, const struct card *peer,
                   const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(peer->suite, false);
    struct span secrets = identity_kem_secret(identity);

    if (!suites_check_equal(identity, peer, fault))
        return false;
    if (cards_share_a_key(identity->card, peer))
        return fault_set(fault, FAULT_INVALID,
                         "the card for \"%s\" holds a key of this host; add the other host's card",
                         peer->name);
    for (size_t i = 0; i < kem.count; i++) {
        enum scheme scheme = kem.components[i];
        bool agrees = suite_nike_part(peer->suite).id >> scheme & 1;
        struct span secret = span_take(&secrets, scheme_sizes(scheme, false).secret_key);
        struct job_kind kind = {.scheme = scheme,
                                .operation = agrees ? JOB_AGREE : JOB_CHECK,
                                .space = identity->space};

        plan_add(&plan, kind, agrees ? secret : NO_SPAN, card_key(peer, scheme));
    }
    /* Any bytes of the right length are an ML-DSA key. */
    plan_add(&plan, (struct job_kind){.scheme = SCHEME_ED25519, .operation = JOB_CHECK}, NO_SPAN,
             card_key(peer, SCHEME_ED25519));
    return plan_end(&plan, fault);
}

bool pairing_finish(struct pairing *pairing, const struct identity *identity,
                    const struct card *peer, const struct job_list *list, struct fault *fault)
{
    struct harvest harvest = {list->jobs, FAULT_INVALID, fault};
    struct span z_x25519 = NO_SPAN, z_csidh = NO_SPAN;
    const uint8_t *own = identity->card->fingerprint, *other = peer->fingerprint;
    bool own_is_lower = memcmp(own, other, FINGERPRINT_BYTES) < 0;
    uint8_t secret[PAIR_SECRET_BYTES];

    for (size_t i = 0; i < list->count; i++) {
        const struct job *job = harvest_next(&harvest, "the card");

        if (job == NULL)
            return false;
        if (job->kind.operation == JOB_AGREE)
            *(job->kind.scheme == SCHEME_X25519 ? &z_x25519 : &z_csidh) = job_agreed(job);
    }
    HASH_H(secret, sizeof secret, "pair", z_x25519, z_csidh,
           SPAN(own_is_lower ? own : other, FINGERPRINT_BYTES),
           SPAN(own_is_lower ? other : own, FINGERPRINT_BYTES));
    pairing_restore(pairing, identity, peer, secret);
    wipe(secret, sizeof secret);
    return true;
}

void pairing_restore(struct pairing *pairing, const struct identity *identity,
                     const struct card *peer, const uint8_t secret[PAIR_SECRET_BYTES])
{
    memmove(pairing->secret, secret, PAIR_SECRET_BYTES);
    gate_derive(pairing->gate, pairing, SPAN_OF(peer->fingerprint),
                SPAN_OF(identity->card->fingerprint));
}
