/* The steps of a handshake, in the order in which they happen. The same code serves all four flows:
 * a field that a flow lacks is skipped, and hashed as empty. */
#include "crypto/ake/flows.h"

#include "crypto/ake/sigma.h"
#include "crypto/base/ct.h"
#include "crypto/suite/secret_heap.h"

#define LENGTH_TAG_BYTES 8 /* The end of a nonce, which may state the length of the key. */

void handshake_drop_held(struct handshake *h)
{
    secret_heap.release(h->held, h->held_size);
    h->held = NULL;
    h->held_size = 0;
}

/* Replaces what the handshake holds by room for `size` bytes. */
static bool hold(struct handshake_event *event, size_t size)
{
    struct handshake *h = event->handshake;

    handshake_drop_held(h);
    h->held = secret_heap.allocate(size);
    if (h->held == NULL)
        return fault_no_memory(event->fault);
    h->held_size = size;
    return true;
}

static bool hold_copy(struct handshake_event *event, struct span bytes)
{
    if (!hold(event, bytes.size))
        return false;
    span_append(event->handshake->held, bytes);
    return true;
}

static struct span message_so_far(struct handshake_event *event, const uint8_t *end)
{
    return SPAN(event->step->message, (size_t)(end - event->step->message));
}

/* Starts a message in the step, and returns the end of its header. */
static uint8_t *message_begin(struct handshake_event *event, unsigned number)
{
    return message_write_header(event->step->message, event->handshake->flow,
                                event->handshake->suite, number);
}

static void message_mac(uint8_t *mac, const struct handshake *h, struct span body, unsigned number)
{
    gate_mac(mac, h->gate, h->context, number == 1 ? NO_SPAN : SPAN_OF(h->th1), body);
}

/* Appends the MAC to the message that ends at `end`, which is then ready to be sent. */
static void message_seal(struct handshake_event *event, uint8_t *end, unsigned number)
{
    message_mac(end, event->handshake, message_so_far(event, end), number);
    event->step->message_size = message_so_far(event, end).size + GATE_MAC_BYTES;
}

/* Checks the header, the length and the MAC, and strips the MAC. */
static bool message_open(struct handshake_event *event, struct span *message, unsigned number)
{
    struct handshake *h = event->handshake;
    uint8_t mac[GATE_MAC_BYTES];

    if (!message_check(&h->suite, *message, h->flow, number, event->fault))
        return false;
    message->size -= GATE_MAC_BYTES;
    message_mac(mac, h, *message, number);
    if (tags_match(mac, message->bytes + message->size, sizeof mac))
        return true;
    return number == 1
               ? gate_refuse(event->fault)
               : fault_set(event->fault, FAULT_GATE,
                           "message %u was altered, or belongs to another handshake", number);
}

static void absorb(struct handshake *h, struct span core)
{
    HASH_H(h->th, HASH_BYTES, "th", SPAN_OF(h->th), core);
}

static void absorb_first(struct handshake *h, struct span core1)
{
    absorb(h, core1);
    memcpy(h->th1, h->th, HASH_BYTES);
}

/* nonce = r || H("length"; r, le32(length))[:8]. A peer that does not check the key's length takes
 * this for an ordinary random nonce. */
static void state_length(uint8_t nonce[NONCE_BYTES], uint32_t length)
{
    struct span r = SPAN(nonce, NONCE_BYTES - LENGTH_TAG_BYTES);

    HASH_H(nonce + r.size, LENGTH_TAG_BYTES, "length", r, SPAN_LE(4, length));
}

static bool states_length(struct span nonce, uint32_t length)
{
    uint8_t expected[NONCE_BYTES];

    span_append(expected, nonce);
    state_length(expected, length);
    return memcmp(expected, nonce.bytes, NONCE_BYTES) == 0;
}

/* Takes the header and the nonce off a core. Fails if the nonce states a key length other than
 * ours, and passes one that states none. */
static bool check_nonce(struct handshake_event *event, struct span *core)
{
    uint32_t ours = event->handshake->key_length;

    span_take(core, HEADER_BYTES);
    struct span nonce = span_take(core, NONCE_BYTES);
    if (ours == 0 || states_length(nonce, ours))
        return true;
    for (uint32_t theirs = KEY_MIN_BYTES; theirs <= KEY_MAX_BYTES; theirs++) {
        if (states_length(nonce, theirs))
            return fault_set(event->fault, FAULT_BAD_MESSAGE,
                             "the peer asks for a key of %u bytes and this end for one of %u; "
                             "choose the same length at both",
                             theirs, ours);
    }
    return true;
}

/* Writes the header and the nonce, and returns their end. */
static uint8_t *begin_core(struct handshake_event *event, unsigned number)
{
    uint8_t *nonce = message_begin(event, number);

    _Static_assert(NONCE_BYTES == JOB_SEED_BYTES, "a nonce is a seed");
    event->plan.source.draw(nonce, &event->plan.source, "", "nonce", NO_SPAN);
    /* Public: this seed serves only as the nonce, which is sent. */
    ct_declassify_bytes(nonce, NONCE_BYTES);
    if (event->handshake->key_length > 0)
        state_length(nonce, event->handshake->key_length);
    return nonce + NONCE_BYTES;
}

/* The secrets that come with message 2. ssR came with message 1, and is in the handshake. */
struct second_secrets {
    uint8_t ss_e[COMPONENT_SHARED_BYTES], ss_i[COMPONENT_SHARED_BYTES];
};

/* hs = H("secret"; ssE, ssR, ssI, th2) */
static void derive_secret(struct handshake_event *event, const struct second_secrets *secrets)
{
    struct handshake *h = event->handshake;
    size_t static_size = event->lasting.shared_bytes;

    HASH_H(h->hs, HASH_BYTES, "secret",
           SPAN(secrets->ss_e, event->shape->one_time ? event->once.shared_bytes : 0),
           SPAN(h->ss_r, event->shape->to_responder ? static_size : 0),
           SPAN(secrets->ss_i, event->shape->to_initiator ? static_size : 0), SPAN_OF(h->th));
    wipe(h->ss_r, sizeof h->ss_r);
}

static uint8_t *append_confirmation(uint8_t *end, const struct handshake *h, bool by_initiator)
{
    hash_fields(end, CONFIRMATION_BYTES, SPAN_OF(h->hs), by_initiator ? "confirm-i" : "confirm-r",
                NULL, 0);
    return end + CONFIRMATION_BYTES;
}

static bool check_confirmation(struct handshake_event *event, struct span auth)
{
    uint8_t expected[CONFIRMATION_BYTES];

    append_confirmation(expected, event->handshake, !event->handshake->initiating);
    return tags_match(expected, auth.bytes, sizeof expected) ||
           fault_set(
               event->fault, FAULT_AUTHENTICATION,
               "the peer's confirmation is wrong: a message was altered, or the peer does not "
               "hold the secret key of its card");
}

static bool establish(struct handshake_event *event)
{
    struct handshake *h = event->handshake;
    struct ake_result *result = &event->step->result;

    HASH_F(result->master, HASH_BYTES, SPAN_OF(h->hs), "master", SPAN_OF(h->th));
    result_describe(result, h->flow, h->initiating, event->identity->card, event->peer);
    event->step->established = true;
    h->stage = ENDED;
    return true;
}

/* Sends the message whose auth ends at `end`: the responder's second, or the initiator's third. */
static bool send_authenticated(struct handshake_event *event, uint8_t *end)
{
    message_seal(event, end, event->handshake->initiating ? 3 : 2);
    event->handshake->stage = AWAITING_THIRD;
    return !event->handshake->initiating || establish(event);
}

bool flow_plan_first(struct handshake_event *event)
{
    struct handshake *h = event->handshake;

    if (event->shape->one_time)
        kem_plan_keygen(&event->plan, &event->once, h->one_time_space);
    if (event->shape->to_responder)
        kem_plan_encaps(&event->plan, &event->lasting, h->one_time_space, card_kem_key(event->peer),
                        true);
    h->stage = MAKING_FIRST;
    return plan_end(&event->plan, event->fault);
}

static bool send_first(struct handshake_event *event, struct harvest *harvest)
{
    struct handshake *h = event->handshake;
    uint8_t *end = begin_core(event, 1);

    if (event->shape->one_time) {
        if (!hold(event, event->once.secret_bytes) ||
            !kem_take_keygen(end, h->held, harvest, &event->once))
            return false;
        end += event->once.public_bytes;
    }
    if (event->shape->to_responder) {
        if (!kem_take_shared(end, h->ss_r, harvest, &event->lasting, "the peer's card"))
            return false;
        end += event->lasting.ciphertext_bytes;
    }
    absorb_first(h, message_so_far(event, end));
    message_seal(event, end, 1);
    h->stage = AWAITING_SECOND;
    return true;
}

static uint64_t replay_tag(const struct handshake *h)
{
    return load_le32(h->th1) | (uint64_t)load_le32(h->th1 + 4) << 32;
}

void handshake_forget_first_message(const struct handshake *h)
{
    if (h->stage == MAKING_SECOND)
        replay_cache_forget(h->host->replays, gate_is_open(h->flow, h->suite), replay_tag(h));
}

bool flow_receive_first(struct handshake_event *event, struct span message)
{
    struct handshake *h = event->handshake;
    const struct identity *identity = event->identity;

    if (!message_open(event, &message, 1))
        return false;
    absorb_first(h, message);
    if (!check_nonce(event, &message))
        return false;
    if (!replay_cache_admit(h->host->replays, gate_is_open(h->flow, h->suite), replay_tag(h)))
        return fault_set(event->fault, FAULT_REPLAY,
                         "message 1 is a replay: this host has seen it before");
    h->stage = MAKING_SECOND;

    if (event->shape->one_time)
        kem_plan_encaps(&event->plan, &event->once, h->one_time_space,
                        span_take(&message, event->once.public_bytes), false);
    if (event->shape->to_responder)
        kem_plan_decaps(&event->plan, &event->lasting, identity->space,
                        identity_kem_secret(identity), message);
    if (event->shape->to_initiator)
        kem_plan_encaps(&event->plan, &event->lasting, h->one_time_space, card_kem_key(event->peer),
                        true);
    return plan_end(&event->plan, event->fault);
}

static bool send_second(struct handshake_event *event, struct harvest *harvest)
{
    struct handshake *h = event->handshake;
    const struct flow_shape *shape = event->shape;
    uint8_t *ct_e = begin_core(event, 2);
    uint8_t *ct_i = ct_e + (shape->one_time ? event->once.ciphertext_bytes : 0);
    uint8_t *end = ct_i + (shape->to_initiator ? event->lasting.ciphertext_bytes : 0);
    struct second_secrets secrets;

    bool ok = (!shape->one_time || kem_take_shared(ct_e, secrets.ss_e, harvest, &event->once,
                                                   "the peer's one-time key")) &&
              (!shape->to_responder || kem_take_shared(NULL, h->ss_r, harvest, &event->lasting,
                                                       "the ciphertext in message 1")) &&
              (!shape->to_initiator ||
               kem_take_shared(ct_i, secrets.ss_i, harvest, &event->lasting, "the peer's card"));
    if (ok) {
        absorb(h, message_so_far(event, end));
        derive_secret(event, &secrets);
    }
    wipe(&secrets, sizeof secrets);
    if (ok && shape->signs)
        return hold_copy(event, message_so_far(event, end)) && sigma_plan_proof(event);
    return ok && send_authenticated(event, append_confirmation(end, h, false));
}

static bool receive_second(struct handshake_event *event, struct span message)
{
    struct handshake *h = event->handshake;
    const struct identity *identity = event->identity;

    if (!message_open(event, &message, 2))
        return false;
    struct span core = span_take(&message, message_core_bytes(h->flow, h->suite, 2));
    absorb(h, core);
    if (!check_nonce(event, &core))
        return false;
    if (event->shape->one_time)
        kem_plan_decaps(&event->plan, &event->once, h->one_time_space, SPAN(h->held, h->held_size),
                        span_take(&core, event->once.ciphertext_bytes));
    if (event->shape->to_initiator)
        kem_plan_decaps(&event->plan, &event->lasting, identity->space,
                        identity_kem_secret(identity), core);
    h->stage = OPENING_SECOND;
    /* Holding auth_r wipes the one-time secret key, so no second message can be tried on it. */
    return plan_end(&event->plan, event->fault) && hold_copy(event, message);
}

static bool open_second(struct handshake_event *event, struct harvest *harvest)
{
    struct handshake *h = event->handshake;
    const struct flow_shape *shape = event->shape;
    struct span auth = SPAN(h->held, h->held_size);
    struct second_secrets secrets;

    bool ok = (!shape->one_time || kem_take_shared(NULL, secrets.ss_e, harvest, &event->once,
                                                   "the one-time ciphertext in message 2")) &&
              (!shape->to_initiator || kem_take_shared(NULL, secrets.ss_i, harvest, &event->lasting,
                                                       "the ciphertext in message 2"));
    if (ok)
        derive_secret(event, &secrets);
    wipe(&secrets, sizeof secrets);
    if (ok && shape->signs)
        return sigma_open_proof(event, auth);
    return ok && check_confirmation(event, auth) &&
           send_authenticated(event, append_confirmation(message_begin(event, 3), h, true));
}

static bool receive_third(struct handshake_event *event, struct span message)
{
    if (!message_open(event, &message, 3))
        return false;
    span_take(&message, HEADER_BYTES);
    if (event->shape->signs)
        return sigma_open_proof(event, message);
    return check_confirmation(event, message) && establish(event);
}

static bool send_proof(struct handshake_event *event, struct harvest *harvest)
{
    struct handshake *h = event->handshake;
    uint8_t *end = h->initiating ? message_begin(event, 3)
                                 : span_append(event->step->message, SPAN(h->held, h->held_size));

    handshake_drop_held(h);
    end = sigma_seal_proof(event, end, harvest);
    return end != NULL && send_authenticated(event, end);
}

/* The initiator sends its own proof, and so reveals its name, only once the responder's is good. */
static bool accept_proof(struct handshake_event *event, struct harvest *harvest)
{
    return sigma_take_verdict(event, harvest) &&
           (event->handshake->initiating ? sigma_plan_proof(event) : establish(event));
}

bool flow_receive(struct handshake_event *event, struct span message)
{
    if (event->handshake->stage == AWAITING_SECOND)
        return receive_second(event, message);
    if (event->handshake->stage == AWAITING_THIRD)
        return receive_third(event, message);
    return fault_set(event->fault, FAULT_OUT_OF_SEQUENCE,
                     "the handshake is not waiting for a message");
}

bool flow_resume(struct handshake_event *event, const struct job_list *done)
{
    struct harvest harvest = {done->jobs, FAULT_BAD_MESSAGE, event->fault};

    switch (done->count > 0 ? event->handshake->stage : ENDED) {
    case MAKING_FIRST:
        return send_first(event, &harvest);
    case MAKING_SECOND:
        return send_second(event, &harvest);
    case OPENING_SECOND:
        return open_second(event, &harvest);
    case SIGNING:
        return send_proof(event, &harvest);
    case VERIFYING:
        return accept_proof(event, &harvest);
    default:
        return fault_set(event->fault, FAULT_OUT_OF_SEQUENCE,
                         "the handshake is not waiting for these jobs");
    }
}
