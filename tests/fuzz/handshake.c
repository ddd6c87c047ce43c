/* Handshake messages. The input chooses a suite, a flow and a message, and is added to that message
 * by xor. Unless every tag is forged too, no end that was sent a change may establish a key. */
#include <sodium.h>

#include "common/list.h"
#include "crypto/ake/handshake.h"
#include "tests/fuzz/fuzz.h"

static const char *const suites[] = {"x25519", "mlkem768", "x25519+mlkem768", "x25519+sikep434"};

static struct party {
    struct identity identity;
    struct pairing pairing;
    const struct card *peer;
    struct ake_host host;
    struct handshake *handshake;
    struct handshake_step step;
} parties[COUNT_OF(suites)][2];

static const struct identity *find_identity(void *user, const uint8_t *fingerprint)
{
    const struct identity *identity = &((struct party *)user)->identity;

    return memcmp(identity->card->fingerprint, fingerprint, FINGERPRINT_BYTES) ? NULL : identity;
}

static const struct card *find_peer(void *user, const uint8_t *fingerprint)
{
    const struct card *peer = ((struct party *)user)->peer;

    return memcmp(peer->fingerprint, fingerprint, FINGERPRINT_BYTES) ? NULL : peer;
}

static void fixed_coins(void *bytes, size_t size)
{
    memset(bytes, 7, size);
}

static void introduce(struct party *party, const struct card *peer)
{
    static const uint8_t seed[JOB_SEED_BYTES];
    struct job_list jobs = {0};
    struct fault fault;

    party->peer = peer;
    REQUIRE(pairing_start(&jobs, &party->identity, peer, seed, &fault));
    job_list_run(backend_choose(NULL), &jobs);
    REQUIRE(pairing_finish(&party->pairing, &party->identity, peer, &jobs, &fault));
    job_list_clear(&jobs);
}

void fuzz_prepare(void)
{
    for (size_t i = 0; i < COUNT_OF(suites); i++) {
        make_identity(&parties[i][0].identity, "alice", suites[i]);
        make_identity(&parties[i][1].identity, "bob", suites[i]);
        introduce(&parties[i][0], parties[i][1].identity.card);
        introduce(&parties[i][1], parties[i][0].identity.card);
    }
}

static bool run_jobs(struct party *party, struct fault *fault)
{
    bool ok = true;

    while (ok && party->step.jobs.count) {
        struct job_list jobs = party->step.jobs;

        job_list_run(backend_choose(NULL), &jobs);
        ok = handshake_resume(&party->step, party->handshake, &jobs, fault);
        job_list_clear(&jobs);
    }
    return ok;
}

static bool respond(struct party *party, struct handshake_setup setup, struct span message,
                    struct fault *fault)
{
    struct hello hello;

    if (!hello_read(&hello, setup.flow, setup.context, message, fault))
        return false;
    if (hello.suite.id != party->peer->suite.id)
        return gate_refuse(fault);
    setup.identity = &party->identity;
    setup.peer = flow_scans_peers(setup.flow) ? party->peer : NULL;
    setup.pairing = setup.peer ? &party->pairing : NULL;
    party->handshake = handshake_respond(&party->step, &party->host, &setup, message, fault);
    return party->handshake;
}

/* Returns a copy of the exact size. The change may cut the message short, or run past its end. */
static uint8_t *alter(size_t *size, const struct handshake_step *step, struct span change)
{
    bool resizes = take_byte(&change) == 1;
    size_t start = 16 * (size_t)take_byte(&change) % step->message_size;

    *size = resizes ? start + change.size : step->message_size;
    uint8_t *message = calloc(*size ? *size : 1, 1);
    REQUIRE(message);
    memcpy(message, step->message, *size < step->message_size ? *size : step->message_size);
    for (size_t i = 0; i < change.size && start + i < *size; i++)
        message[start + i] ^= change.bytes[i];
    return message;
}

static void converse(struct party *ends, enum flow flow, unsigned victim, struct span change)
{
    static const uint8_t context[CONTEXT_BYTES];
    struct handshake_setup setup = {
        .flow = flow,
        .context = context,
        .identity = &ends[0].identity,
        .peer = ends[0].peer,
        .pairing = &ends[0].pairing,
        .key_length = KEY_DEFAULT_BYTES,
    };
    struct fault fault;
    bool altered = false, ok = true;

    ends[0].handshake = handshake_initiate(&ends[0].step, &ends[0].host, &setup, &fault);
    REQUIRE(ends[0].handshake && run_jobs(&ends[0], &fault));
    for (unsigned number = 1; ok && number <= 3; number++) {
        struct party *to = &ends[number % 2];
        const struct handshake_step *sent = &ends[1 - number % 2].step;
        size_t size;
        uint8_t *message = alter(&size, sent, number == victim ? change : NO_SPAN);
        size_t compared = sent->message_size - (forged_tag_bytes ? GATE_MAC_BYTES : 0);

        altered |= size != sent->message_size || memcmp(message, sent->message, compared) != 0;
        ok = number == 1 ? respond(to, setup, SPAN(message, size), &fault)
                         : handshake_receive(&to->step, to->handshake, SPAN(message, size), &fault);
        ok = ok && run_jobs(to, &fault);
        free(message);
        REQUIRE(!(ok && to->step.established && altered) || forged_tag_bytes > GATE_MAC_BYTES);
    }
    REQUIRE(altered || (ok && ends[0].step.established && ends[1].step.established));
    if (!ok)
        require_clean_text(fault.text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const size_t forgeries[] = {0, GATE_MAC_BYTES, SIZE_MAX};
    struct span input = SPAN(data, size);
    uint8_t suite = take_byte(&input);
    /* SIKE is a hundred times slower than the others, and so it is chosen seldom. */
    struct party *ends = parties[suite == UINT8_MAX ? 3 : suite % 3];
    enum flow flow = FLOW_FSXY + take_byte(&input) % 4;
    unsigned victim = 1 + take_byte(&input) % 3;

    forged_tag_bytes = forgeries[take_byte(&input) % 3];
    for (struct party *end = ends; end < ends + 2; end++) {
        end->handshake = NULL;
        end->host = (struct ake_host){.user = end,
                                      .find_identity = find_identity,
                                      .find_peer = find_peer,
                                      .random = fixed_coins,
                                      .replays = replay_cache_new()};
        REQUIRE(end->host.replays);
    }
    converse(ends, flow, victim, input);
    for (struct party *end = ends; end < ends + 2; end++) {
        handshake_free(end->handshake);
        replay_cache_free(end->host.replays);
    }
    return 0;
}
