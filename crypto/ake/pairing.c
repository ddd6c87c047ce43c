#include "crypto/ake/pairing.h"

#include "crypto/ake/gate.h"
#include "crypto/base/ct.h"
#include "crypto/suite/kem.h"

bool suites_check_equal(const struct identity *identity, const struct card *peer,
                        struct fault *fault)
{
    return peer->suite.id == identity->card->suite.id ||
           fault_set(fault, FAULT_WRONG_SUITE,
                     "the card for \"%s\" is in %s, but the identity is in %s", peer->name,
                     suite_name(peer->suite).text, suite_name(identity->card->suite).text);
}

static bool can_pair(const struct identity *identity, const struct card *peer, struct fault *fault)
{
    return suites_check_equal(identity, peer, fault) &&
           (!cards_share_a_key(identity->card, peer) ||
            fault_set(fault, FAULT_INVALID,
                      "the card for \"%s\" holds a key of this host; add the other host's card",
                      peer->name));
}

/* A job for each key of the card. It checks the key, and also agrees with it where the scheme can,
 * unless `secrets` is empty. */
static bool plan_every_key(struct plan *plan, const struct card *peer, struct span secrets,
                           const struct csidh_space *space, struct fault *fault)
{
    struct kem kem = kem_of(peer->suite, false);
    struct span keys = SPAN(peer->keys, peer->keys_size);

    for (size_t i = 0; i < kem.count; i++) {
        struct span secret = secrets.size ? span_take(&secrets, kem.sizes[i].secret_key) : NO_SPAN;
        bool agrees = secret.size > 0 && kem.sizes[i].agreed > 0;

        plan_add(plan, kem_job_kind(&kem, i, agrees ? JOB_AGREE : JOB_CHECK, space),
                 agrees ? secret : NO_SPAN, span_take(&keys, kem.sizes[i].public_key));
    }
    /* An ML-DSA key needs no check: any bytes of the right length are one. */
    plan_add(plan, (struct job_kind){&signature_schemes[ED25519], .operation = JOB_CHECK}, NO_SPAN,
             span_take(&keys, ED25519_PUBLIC_BYTES));
    return plan_end(plan, fault);
}

/* Reads those jobs, and the Z of each family that agreed. */
static bool take_every_key(struct span z[SUITE_MAX_COMPONENTS], const struct job_list *list,
                           struct fault *fault)
{
    struct harvest harvest = {list->jobs, FAULT_INVALID, fault};

    for (size_t i = 0; i < list->count; i++) {
        const struct job *job = harvest_next(&harvest, "the card");

        if (job == NULL)
            return false;
        if (job->kind.operation == JOB_AGREE)
            z[job->kind.scheme->operations->family] = job_agreed(job);
    }
    return true;
}

static bool finish(struct pairing *pairing, const char *label, const struct identity *identity,
                   const struct card *peer, const struct job_list *list, struct fault *fault)
{
    struct span z[SUITE_MAX_COMPONENTS] = {NO_SPAN};
    const uint8_t *own = identity->card->fingerprint, *other = peer->fingerprint;
    bool own_is_lower = memcmp(own, other, FINGERPRINT_BYTES) < 0;
    uint8_t secret[PAIR_SECRET_BYTES];

    if (!take_every_key(z, list, fault))
        return false;
    HASH_H(secret, sizeof secret, label, z[FAMILY_CLASSICAL], z[FAMILY_CSIDH],
           SPAN(own_is_lower ? own : other, FINGERPRINT_BYTES),
           SPAN(own_is_lower ? other : own, FINGERPRINT_BYTES));
    pairing_restore(pairing, identity, peer, secret);
    wipe(secret, sizeof secret);
    return true;
}

bool pairing_start(struct job_list *list, const struct identity *identity, const struct card *peer,
                   const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);

    return can_pair(identity, peer, fault) &&
           plan_every_key(&plan, peer, identity_kem_secret(identity), identity->space, fault);
}

bool pairing_finish(struct pairing *pairing, const struct identity *identity,
                    const struct card *peer, const struct job_list *list, struct fault *fault)
{
    return finish(pairing, "pair", identity, peer, list, fault);
}

bool classical_require(struct suite suite, struct fault *fault)
{
    return suite_component(suite, FAMILY_CLASSICAL) != NULL ||
           fault_set(fault, FAULT_INVALID,
                     "only a suite with a classical component can be endorsed, and %s has none",
                     suite_name(suite).text);
}

bool classical_pairing_start(struct job_list *list, const struct identity *identity,
                             const struct card *peer, const uint8_t seed[JOB_SEED_BYTES],
                             struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(peer->suite, false);

    _Static_assert(FAMILY_CLASSICAL == 0, "the classical keys come first");
    if (!can_pair(identity, peer, fault) || !classical_require(peer->suite, fault))
        return false;
    plan_add(&plan, kem_job_kind(&kem, 0, JOB_AGREE, NULL),
             SPAN(identity->kem_secret, kem.sizes[0].secret_key),
             SPAN(peer->keys, kem.sizes[0].public_key));
    return plan_end(&plan, fault);
}

bool classical_pairing_finish(struct pairing *pairing, const struct identity *identity,
                              const struct card *peer, const struct job_list *list,
                              struct fault *fault)
{
    return finish(pairing, "pair-classical", identity, peer, list, fault);
}

bool card_validation_start(struct job_list *list, const struct card *card,
                           const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    const struct csidh_space *any_space;

    return suite_key_space(&any_space, card->suite, NULL, fault) &&
           plan_every_key(&plan, card, NO_SPAN, any_space, fault);
}

bool card_validation_finish(const struct job_list *list, struct fault *fault)
{
    struct span unused[SUITE_MAX_COMPONENTS];

    return take_every_key(unused, list, fault);
}

void pairing_restore(struct pairing *pairing, const struct identity *identity,
                     const struct card *peer, const uint8_t secret[PAIR_SECRET_BYTES])
{
    memmove(pairing->secret, secret, PAIR_SECRET_BYTES);
    gate_derive(pairing->gate, pairing, SPAN_OF(peer->fingerprint),
                SPAN_OF(identity->card->fingerprint));
}
