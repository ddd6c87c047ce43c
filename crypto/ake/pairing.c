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

bool pairing_start(struct job_list *list, const struct identity *identity, const struct card *peer,
                   const uint8_t seed[JOB_SEED_BYTES], struct fault *fault)
{
    struct plan plan = plan_begin_seeded(list, seed);
    struct kem kem = kem_of(peer->suite, false);
    struct span secrets = identity_kem_secret(identity), keys = SPAN(peer->keys, peer->keys_size);

    if (!suites_check_equal(identity, peer, fault))
        return false;
    if (cards_share_a_key(identity->card, peer))
        return fault_set(fault, FAULT_INVALID,
                         "the card for \"%s\" holds a key of this host; add the other host's card",
                         peer->name);
    for (size_t i = 0; i < kem.count; i++) {
        bool agrees = kem.sizes[i].agreed > 0;
        struct span secret = span_take(&secrets, kem.sizes[i].secret_key);

        plan_add(&plan, kem_job_kind(&kem, i, agrees ? JOB_AGREE : JOB_CHECK, identity->space),
                 agrees ? secret : NO_SPAN, span_take(&keys, kem.sizes[i].public_key));
    }
    /* An ML-DSA key needs no check: any bytes of the right length are one. */
    plan_add(&plan, (struct job_kind){&signature_schemes[ED25519], .operation = JOB_CHECK}, NO_SPAN,
             span_take(&keys, ED25519_PUBLIC_BYTES));
    return plan_end(&plan, fault);
}

bool pairing_finish(struct pairing *pairing, const struct identity *identity,
                    const struct card *peer, const struct job_list *list, struct fault *fault)
{
    struct harvest harvest = {list->jobs, FAULT_INVALID, fault};
    struct span z[SUITE_MAX_COMPONENTS] = {NO_SPAN}; /* By family. */
    const uint8_t *own = identity->card->fingerprint, *other = peer->fingerprint;
    bool own_is_lower = memcmp(own, other, FINGERPRINT_BYTES) < 0;
    uint8_t secret[PAIR_SECRET_BYTES];

    for (size_t i = 0; i < list->count; i++) {
        const struct job *job = harvest_next(&harvest, "the card");

        if (job == NULL)
            return false;
        if (job->kind.operation == JOB_AGREE)
            z[job->kind.scheme->operations->family] = job_agreed(job);
    }
    HASH_H(secret, sizeof secret, "pair", z[FAMILY_CLASSICAL], z[FAMILY_CSIDH],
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
