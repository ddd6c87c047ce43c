/* One host, driven line by line from support/protocol_hosts.py. A reply is the command's fields,
 * then a fault code and its text. Text arguments are in hex, like bytes. */
#include <sodium.h>
#include <stdlib.h>

#include "crypto/ake/flows.h"
#include "crypto/ake/link_keys.h"
#include "crypto/base/keccak.h"
#include "crypto/mlkem/mlkem.h"
#include "crypto/suite/primitives.h"
#include "crypto/suite/provider.h"
#include "tests/crypto/ake/host.h"
#include "tests/support/lines.h"

static const char *const standing_names[] = {"none", "broken", "classical", "disputed", "standard"};
#include "tests/support/wrap.h"

static struct test_host host;
static struct handshake *handshakes[SLOTS];
static struct fault fault;
static struct keccak generator;
static bool generator_is_stuck;

/* Counts down at each allocation, and the one that reaches 0 fails. At 0, none fails. */
static unsigned long allocations_until_failure;

WRAP(void *, malloc, size_t size)
{
    return allocations_until_failure > 0 && --allocations_until_failure == 0 ? NULL
                                                                             : __real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    void *bytes = __wrap_malloc(count * size);

    return bytes != NULL ? memset(bytes, 0, count * size) : NULL;
}

static void generate(void *bytes, size_t size)
{
    if (generator_is_stuck)
        memset(bytes, 0, size);
    else
        keccak_squeeze(&generator, bytes, size);
}

static struct span next_span(void)
{
    struct span span;

    span.bytes = line_bytes(&span.size);
    return span;
}

/* The next argument as a string, or NULL if it is empty. The last eight results stay valid. */
static const char *next_text(void)
{
    static char texts[8][128];
    static size_t next;
    struct span span = next_span();
    char *text = texts[next++ % 8];

    if (span.size >= sizeof texts[0])
        abort();
    *span_append((uint8_t *)text, span) = '\0';
    return span.size > 0 ? text : NULL;
}

static size_t next_slot(void)
{
    return line_number() % SLOTS;
}

static bool next_suite(struct suite *suite)
{
    struct span text = next_span();

    return suite_parse(suite, (const char *)text.bytes, text.size, &fault);
}

static void reply_text(const char *text)
{
    line_reply(text, strlen(text));
}

static void reply_number(uint64_t number)
{
    uint8_t bytes[8];

    store_le(bytes, sizeof bytes, number);
    line_reply(bytes, sizeof bytes);
}

static void reply_card(const struct card *card, const char *address)
{
    char text[CARD_MAX_TEXT_BYTES];

    line_reply(text, card_format(text, card, address));
    line_reply(card->fingerprint, FINGERPRINT_BYTES);
}

static void reply_result(const struct ake_result *result)
{
    const uint8_t flags[] = {result->insecure, result->forward_secrecy, result->peer_proven,
                             result->self_proven};
    uint8_t key[KEY_DEFAULT_BYTES];

    ake_result_key(key, sizeof key, result);
    line_reply(result->master, HASH_BYTES);
    line_reply(key, sizeof key);
    line_reply(result->session, SESSION_BYTES);
    line_reply(result->peer_fingerprint, FINGERPRINT_BYTES);
    line_reply(result->own_fingerprint, FINGERPRINT_BYTES);
    line_reply(flags, sizeof flags);
    reply_text(result->peer_name);
    reply_text(flow_name(result->flow));
    reply_text(suite_name(result->suite).text);
    reply_text(standing_names[result->secrecy]);
    reply_text(standing_names[result->authentication]);
}

static bool restart(void)
{
    struct span seed = next_span();

    generator_is_stuck = seed.size == 0;
    keccak_init(&generator, SHAKE256);
    keccak_absorb(&generator, seed.bytes, seed.size);
    host.ake.start_time = line_number();
    host.ake.counter = 0;
    replay_cache_free(host.ake.replays);
    host.ake.replays = replay_cache_new();
    return true;
}

static bool use_one_time_space(void)
{
    static char name[128];
    const char *given = next_text();

    host.ake.one_time_key_space = given != NULL ? memcpy(name, given, strlen(given) + 1) : NULL;
    return true;
}

static bool fail_allocation(void)
{
    reply_number(allocations_until_failure);
    allocations_until_failure = line_number();
    return true;
}

static bool counts(void)
{
    line_reply(&host.counts, sizeof host.counts);
    memset(&host.counts, 0, sizeof host.counts);
    return true;
}

static bool describe_suite(void)
{
    struct suite suite;

    if (!next_suite(&suite))
        return false;
    reply_text(suite_name(suite).text);
    reply_text(standing_names[suite_standing(suite)]);
    reply_text(suite_is_insecure(suite) ? suite_insecure_reason(suite).text : "");
    reply_number(suite.id);
    reply_number(suite_public_bytes(suite));
    reply_number(kem_of(suite, false).ciphertext_bytes);
    return true;
}

static struct card *next_card(char *address)
{
    struct span text = next_span();

    return card_parse(address, (const char *)text.bytes, text.size, &fault);
}

static bool parse_card(void)
{
    char address[CARD_MAX_ADDRESS_LENGTH + 1];
    struct card *card = next_card(address);

    if (card == NULL)
        return false;
    reply_card(card, address);
    card_free(card);
    return true;
}

static bool create(void)
{
    size_t slot = next_slot();
    const char *name = next_text(), *key_space = next_text();
    struct suite suite;
    bool with_mldsa;

    if (!identity_parse_signing(&with_mldsa, next_text(), &fault) || !next_suite(&suite) ||
        !test_host_create(&host, slot, name, suite, key_space, with_mldsa, &fault))
        return false;
    reply_card(host.identities[slot].card, NULL);
    return true;
}

static bool store(void)
{
    uint8_t stored[IDENTITY_MAX_STORED_BYTES];

    line_reply(stored, identity_store(stored, &host.identities[next_slot()]));
    return true;
}

static bool load(void)
{
    struct identity *identity = &host.identities[next_slot()];

    identity_clear(identity);
    if (!identity_load(identity, next_span(), &fault))
        return false;
    reply_card(identity->card, NULL);
    return true;
}

static bool retire(void)
{
    identity_clear(&host.identities[next_slot()]);
    return true;
}

static bool add_peer(void)
{
    size_t slot = next_slot();
    struct card *card = next_card(NULL);

    if (card == NULL || !test_host_add_peer(&host, slot, card, &fault))
        return false;
    line_reply(host.pairings[0][slot].secret, PAIR_SECRET_BYTES);
    return true;
}

static bool remove_peer(void)
{
    size_t slot = next_slot();

    card_free(host.peers[slot]);
    host.peers[slot] = NULL;
    return true;
}

static bool fill_stock(void)
{
    struct job_list list = {0};

    for (size_t rounds = line_number(); rounds > 0; rounds--) {
        for (size_t kind = 0;
             handshake_job_ahead(&list.jobs[list.count], &host.ake, &host.identities[0], kind);
             kind++)
            list.count++;
    }
    job_list_run(host.backend, &list);
    for (size_t i = 0; i < list.count; i++) {
        job_free(host.stock[i]);
        host.stock[i] = list.jobs[i];
    }
    return true;
}

static void next_context(uint8_t context[CONTEXT_BYTES])
{
    enum purpose purpose = (enum purpose)line_number();
    const char *service = next_text();

    context_hash(context, purpose, service != NULL ? service : "", next_span());
}

static bool settle(struct handshake_step *step, struct handshake *handshake)
{
    if (!test_host_settle(&host, step, handshake, &fault))
        return false;
    line_reply(step->message, step->message_size);
    if (step->established)
        reply_result(&step->result);
    return true;
}

static bool begin(bool initiating)
{
    struct handshake **handshake = &handshakes[next_slot()];
    uint8_t context[CONTEXT_BYTES];
    struct handshake_setup setup = {.context = context, .key_length = KEY_DEFAULT_BYTES};
    struct handshake_step step;

    handshake_free(*handshake);
    *handshake = NULL;
    setup.flow = (enum flow)line_number();
    next_context(context);
    if (initiating) {
        size_t identity = next_slot(), peer = next_slot();

        setup.identity = &host.identities[identity];
        setup.peer = host.peers[peer];
        setup.pairing = &host.pairings[identity][peer];
        *handshake = handshake_initiate(&step, &host.ake, &setup, &fault);
    } else {
        setup.only_from = next_text();
        struct span message = next_span();
        if (test_host_choose(&host, &setup, message, &fault))
            *handshake = handshake_respond(&step, &host.ake, &setup, message, &fault);
    }
    return settle(&step, *handshake);
}

static bool initiate(void)
{
    return begin(true);
}

static bool respond(void)
{
    return begin(false);
}

static bool deliver(struct handshake *handshake)
{
    struct handshake_step step;

    return handshake_receive(&step, handshake, next_span(), &fault) && settle(&step, handshake);
}

static bool receive(void)
{
    return deliver(handshakes[next_slot()]);
}

static void *duplicate(const void *bytes, size_t size)
{
    void *copy = __real_malloc(size);

    if (copy == NULL)
        abort();
    return memcpy(copy, bytes, size);
}

static bool receive_on_a_copy(void)
{
    struct handshake *copy = duplicate(handshakes[next_slot()], sizeof *copy);

    if (copy->held != NULL)
        copy->held = duplicate(copy->held, copy->held_size);
    bool ok = deliver(copy);
    handshake_free(copy);
    return ok;
}

static bool dump_state(void)
{
    const struct handshake *handshake = handshakes[next_slot()];

    line_reply(handshake, sizeof *handshake);
    line_reply(handshake->held, handshake->held_size);
    return true;
}

static bool nike(void)
{
    uint8_t context[CONTEXT_BYTES];
    struct ake_result result;

    next_context(context);
    if (!nike_derive(&result, &host.identities[0], host.peers[0], &host.pairings[0][0], context,
                     &fault))
        return false;
    reply_result(&result);
    return true;
}

static bool derive(void)
{
    uint8_t keys[2][KEY_MAX_BYTES], id[LINK_ID_BYTES];
    struct ake_result result;

    memcpy(result.master, line_exactly(HASH_BYTES), HASH_BYTES);
    const uint8_t *creator = line_exactly(FINGERPRINT_BYTES);
    link_derive_id(id, result.master, creator, line_number());
    line_reply(id, sizeof id);
    link_derive_stream_keys(keys[0], keys[1], result.master);
    line_reply(keys[0], LINK_STREAM_KEY_BYTES);
    line_reply(keys[1], LINK_STREAM_KEY_BYTES);
    const char *service = next_text();
    size_t length = line_number();
    for (enum link_key_use use = LINK_KEY_NEW; use <= LINK_KEY_WATCH; use++) {
        link_derive_key(keys[0], length, result.master, use, service, id);
        line_reply(keys[0], length);
    }
    ake_result_key(keys[0], length, &result);
    line_reply(keys[0], length);
    return true;
}

/* How many of the tags from `first` to below `end` were admitted. */
static bool admit(void)
{
    bool open_gate = line_number();
    uint64_t admitted = 0, first = line_number();

    for (uint64_t tag = first, end = line_number(); tag < end; tag++)
        admitted += replay_cache_admit(host.ake.replays, open_gate, tag);
    reply_number(admitted);
    return true;
}

static bool primitive(void)
{
    const char *call = line_word(), *name = next_text(), *key_space = next_text();
    struct span secret = next_span(), public = next_span();
    bool (*finish)(struct primitive_output *, const struct job_list *, struct fault *);
    struct primitive_output output;
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list list = {0};
    struct suite suite;
    bool ok;

    generate(seed, sizeof seed);
    if (strcmp(call, "csidh") == 0) {
        ok = csidh_call_start(&list, name, key_space, secret.size > 0 ? &secret : NULL,
                              public.size > 0 ? &public : NULL, seed, &fault);
        finish = csidh_call_finish;
    } else if (!suite_parse(&suite, name, strlen(name), &fault)) {
        return false;
    } else if (strcmp(call, "keygen") == 0) {
        ok = kem_keygen_start(&list, suite, key_space, seed, &fault);
        finish = kem_keygen_finish;
    } else if (strcmp(call, "encaps") == 0) {
        ok = kem_encaps_start(&list, suite, public, seed, &fault);
        finish = kem_encaps_finish;
    } else {
        ok = kem_decaps_start(&list, suite, secret, public, seed, &fault);
        finish = kem_decaps_finish;
    }
    test_host_run(&host, &list);
    ok = ok && finish(&output, &list, &fault);
    job_list_clear(&list);
    if (ok) {
        line_reply(output.public_part, output.public_size);
        line_reply(output.secret_part, output.secret_size);
    }
    return ok;
}

/* ML-KEM with chosen coins, which only the published vectors need. */
static bool mlkem_with_coins(void)
{
    uint8_t public_out[SUITE_MAX_SENT_BYTES] = {0}, secret_out[SUITE_MAX_SECRET_BYTES] = {0};
    struct suite suite;

    if (!next_suite(&suite))
        return false;
    const struct mlkem_set *set = suite_component(suite, FAMILY_MLKEM)->set;
    struct span coins = next_span(), key = next_span();
    enum crypto_status status = CRYPTO_OK;

    if (key.size == 0)
        mlkem_keygen(host.backend, set, public_out, secret_out, coins.bytes);
    else
        status =
            mlkem_encaps(host.backend, set, public_out, secret_out, key.bytes, NULL, coins.bytes);
    line_reply(public_out, key.size == 0 ? set->public_bytes : set->ciphertext_bytes);
    line_reply(secret_out, key.size == 0 ? set->secret_bytes : MLKEM_SHARED_BYTES);
    return status == CRYPTO_OK ||
           fault_set(&fault, FAULT_INVALID, "%s", crypto_status_text(status));
}

static bool provider(void)
{
    reply_text(provider_mldsa != NULL ? "libcrypto" : "none");
    return provider_check(&fault);
}

static const struct protocol_command {
    const char *name;
    bool (*run)(void);
} commands[] = {
    {"restart", restart},
    {"one_time_space", use_one_time_space},
    {"fail_allocation", fail_allocation},
    {"counts", counts},
    {"suite", describe_suite},
    {"card", parse_card},
    {"create", create},
    {"store", store},
    {"load", load},
    {"retire", retire},
    {"add", add_peer},
    {"remove", remove_peer},
    {"stock", fill_stock},
    {"initiate", initiate},
    {"respond", respond},
    {"receive", receive},
    {"try", receive_on_a_copy},
    {"state", dump_state},
    {"nike", nike},
    {"derive", derive},
    {"admit", admit},
    {"primitive", primitive},
    {"mlkem", mlkem_with_coins},
    {"provider", provider},
    {NULL, NULL},
};

int main(void)
{
    if (sodium_init() < 0)
        return 1;
    test_host_start(&host, generate);
    for (const char *name; (name = line_next()) != NULL;) {
        const struct protocol_command *command = commands;

        while (command->name != NULL && strcmp(command->name, name) != 0)
            command++;
        if (command->name == NULL)
            return 2;
        if (command->run())
            fault = (struct fault){FAULT_NONE, ""};
        line_reply_status((int)fault.code);
        reply_text(fault.text);
    }
    for (size_t i = 0; i < SLOTS; i++)
        handshake_free(handshakes[i]);
    test_host_stop(&host);
    return 0;
}
