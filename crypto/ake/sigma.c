/* The proofs of sigma-i, for role x and the prover's fingerprint fp:
 *
 *     sig   = Sign(H("sig-x"; th, fp))
 *     proof = fp || sig || F(hs, "mac-x"; th, fp, sig)[:32]
 *     auth  = ChaCha20-Poly1305(F(hs, "enc-x")[:32], nonce 0, th, proof)
 *     th   <- H("th"; th, proof)
 */
#include "crypto/ake/sigma.h"

#include <sodium.h>

#include "crypto/base/ct.h"

#define MAX_PROOF_BYTES (SEALED_PROOF_BYTES(true) - PROOF_SEAL_BYTES)

_Static_assert(PROOF_SEAL_BYTES == crypto_aead_chacha20poly1305_ietf_ABYTES, "the seal's tag");

/* A fixed nonce is safe, because each key seals only one proof. */
static const uint8_t zero_nonce[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];

static void digest_to_sign(uint8_t digest[HASH_BYTES], const struct handshake *h, bool by_initiator,
                           const struct card *prover)
{
    HASH_H(digest, HASH_BYTES, by_initiator ? "sig-i" : "sig-r", SPAN_OF(h->th),
           SPAN_OF(prover->fingerprint));
}

/* `claim` is fp || sig. */
static void proof_mac(uint8_t mac[PROOF_MAC_BYTES], const struct handshake *h, bool by_initiator,
                      struct span claim)
{
    struct span fingerprint = span_take(&claim, FINGERPRINT_BYTES);

    HASH_F(mac, PROOF_MAC_BYTES, SPAN_OF(h->hs), by_initiator ? "mac-i" : "mac-r", SPAN_OF(h->th),
           fingerprint, claim);
}

static void seal_key(uint8_t *key, const struct handshake *h, bool by_initiator)
{
    hash_fields(key, crypto_aead_chacha20poly1305_ietf_KEYBYTES, SPAN_OF(h->hs),
                by_initiator ? "enc-i" : "enc-r", NULL, 0);
}

bool sigma_plan_proof(struct handshake_event *event)
{
    const struct identity *identity = event->identity;
    uint8_t digest[HASH_BYTES];

    digest_to_sign(digest, event->handshake, event->handshake->initiating, identity->card);
    for (size_t i = 0; i < SIGNATURE_COUNT(identity->card->has_mldsa); i++)
        plan_add(&event->plan, (struct job_kind){&signature_schemes[i], .operation = JOB_SIGN},
                 SPAN_OF(identity->seeds[i]), SPAN_OF(digest));
    event->handshake->stage = SIGNING;
    return plan_end(&event->plan, event->fault);
}

uint8_t *sigma_seal_proof(struct handshake_event *event, uint8_t *end, struct harvest *harvest)
{
    struct handshake *h = event->handshake;
    const struct card *card = event->identity->card;
    uint8_t proof[MAX_PROOF_BYTES], key[crypto_aead_chacha20poly1305_ietf_KEYBYTES];
    uint8_t *mac = span_append(proof, SPAN_OF(card->fingerprint));

    for (size_t i = 0; i < SIGNATURE_COUNT(card->has_mldsa); i++) {
        const struct job *job = harvest_next(harvest, "our proof");

        if (job == NULL)
            return NULL;
        mac = span_append(mac, job_span(job, PUBLIC_OUT));
    }
    size_t size = (size_t)(mac - proof) + PROOF_MAC_BYTES;
    proof_mac(mac, h, h->initiating, SPAN(proof, size - PROOF_MAC_BYTES));
    /* Public: a PRF's output for the peer. It reveals nothing of hs, and enters the transcript. */
    ct_declassify_bytes(mac, PROOF_MAC_BYTES);
    seal_key(key, h, h->initiating);
    crypto_aead_chacha20poly1305_ietf_encrypt(end, NULL, proof, size, h->th, sizeof h->th, NULL,
                                              zero_nonce, key);
    wipe(key, sizeof key);
    HASH_H(h->th, HASH_BYTES, "th", SPAN_OF(h->th), SPAN(proof, size));
    return end + size + PROOF_SEAL_BYTES;
}

/* Decrypts a proof of auth.size - PROOF_SEAL_BYTES bytes, and checks its MAC. */
static bool unseal(uint8_t *proof, const struct handshake *h, struct span auth)
{
    uint8_t key[crypto_aead_chacha20poly1305_ietf_KEYBYTES], mac[PROOF_MAC_BYTES];
    size_t claim_size = auth.size - PROOF_SEAL_BYTES - PROOF_MAC_BYTES;

    seal_key(key, h, !h->initiating);
    int refused = crypto_aead_chacha20poly1305_ietf_decrypt(
        proof, NULL, NULL, auth.bytes, auth.size, h->th, sizeof h->th, zero_nonce, key);
    wipe(key, sizeof key);
    /* Public: the handshake ends if the seal does not open, which anyone can see. */
    ct_declassify_bytes(&refused, sizeof refused);
    if (refused)
        return false;
    /* Public: a fingerprint, a signature and a PRF's output. The seal hides them from the network.
     * We do not claim to hide a peer's name from a local process that measures our timing. */
    ct_declassify_bytes(proof, claim_size + PROOF_MAC_BYTES);
    proof_mac(mac, h, !h->initiating, SPAN(proof, claim_size));
    return tags_match(mac, proof + claim_size, sizeof mac);
}

static bool fix_peer(struct handshake_event *event, const uint8_t *fingerprint)
{
    struct handshake *h = event->handshake;
    const struct card *card = h->host->find_peer(h->host->user, fingerprint);
    char hex[2 * FINGERPRINT_BYTES + 1];

    if (card == NULL || card->suite.id != h->suite.id)
        return fault_set(
            event->fault, FAULT_UNKNOWN_PEER,
            "the peer claims the fingerprint %s, which matches no known card in this suite",
            sodium_bin2hex(hex, sizeof hex, fingerprint, FINGERPRINT_BYTES));
    if (h->peer_name[0] != '\0' && strcmp(h->peer_name, card->name) != 0)
        return fault_set(event->fault, FAULT_UNKNOWN_PEER,
                         "the peer claims to be \"%s\", not \"%s\"", card->name, h->peer_name);
    if (card->has_mldsa && !mldsa_require("the peer's card", event->fault))
        return false;
    event->peer = card;
    h->peer_is_fixed = true;
    memcpy(h->peer_name, card->name, sizeof h->peer_name);
    memcpy(h->peer_fingerprint, fingerprint, FINGERPRINT_BYTES);
    return true;
}

static bool plan_verification(struct handshake_event *event, struct span signatures)
{
    uint8_t input[MLDSA_PUBLIC_BYTES + MLDSA_SIGNATURE_BYTES + HASH_BYTES];
    struct span keys = card_signing_key(event->peer);

    for (size_t i = 0; i < SIGNATURE_COUNT(event->peer->has_mldsa); i++) {
        const struct scheme *scheme = &signature_schemes[i];
        uint8_t *end = span_append(input, span_take(&keys, scheme->sizes.public_key));

        end = span_append(end, span_take(&signatures, scheme->sizes.ciphertext));
        digest_to_sign(end, event->handshake, !event->handshake->initiating, event->peer);
        plan_add(&event->plan, (struct job_kind){scheme, .operation = JOB_VERIFY}, NO_SPAN,
                 SPAN(input, (size_t)(end - input) + HASH_BYTES));
    }
    return plan_end(&event->plan, event->fault);
}

bool sigma_open_proof(struct handshake_event *event, struct span auth)
{
    struct handshake *h = event->handshake;
    uint8_t proof[MAX_PROOF_BYTES];

    if (!unseal(proof, h, auth))
        return fault_set(event->fault, FAULT_AUTHENTICATION,
                         "the peer's signatures cannot be decrypted: a message was altered");
    if (!fix_peer(event, proof))
        return false;
    if (auth.size != SEALED_PROOF_BYTES(event->peer->has_mldsa))
        return fault_set(
            event->fault, FAULT_AUTHENTICATION,
            "the peer's proof does not have the signatures that the card for \"%s\" calls for",
            event->peer->name);
    if (!plan_verification(
            event, SPAN(proof + FINGERPRINT_BYTES, SIGNATURE_BYTES(event->peer->has_mldsa))))
        return false;
    HASH_H(h->th, HASH_BYTES, "th", SPAN_OF(h->th), SPAN(proof, auth.size - PROOF_SEAL_BYTES));
    h->stage = VERIFYING;
    return true;
}

bool sigma_take_verdict(struct handshake_event *event, struct harvest *harvest)
{
    for (size_t i = 0; i < SIGNATURE_COUNT(event->peer->has_mldsa); i++) {
        if (harvest_next(harvest, "the peer's proof") == NULL)
            return false;
    }
    return true;
}
