/* Envelopes of sealed keys. The input chooses a suite, who opens, and whether the tags are forged.
 * Its rest is added by xor to a true envelope, and may change the size. Unless the tags are forged,
 * only the true envelope may open, and only at its recipient. */
#include "common/list.h"
#include "crypto/ake/seal.h"
#include "tests/crypto/ake/host.h"
#include "tests/fuzz/fuzz.h"

#define NOW 1000

static const char *const suites[] = {"x25519", "x25519+mlkem768", "x25519+mlkem1024"};
static const uint8_t context[CONTEXT_BYTES];

static struct scene {
    struct test_host hosts[2]; /* The sender and the recipient. */
    struct envelope envelope;
    struct ake_result result;
} scenes[COUNT_OF(suites)];

static void counted_coins(void *bytes, size_t size)
{
    static uint8_t calls;

    memset(bytes, ++calls, size);
}

static struct seal_ends ends_of(const struct test_host *host)
{
    return (struct seal_ends){&host->identities[0], host->peers[0], &host->pairings[0][0], context};
}

static void prepare(struct scene *scene, const char *suite)
{
    struct test_host *hosts = scene->hosts;
    struct job_list jobs;
    struct fault fault;

    for (size_t i = 0; i < 2; i++) {
        test_host_start(&hosts[i], counted_coins);
        make_identity(&hosts[i].identities[0], i == 0 ? "alice" : "bob", suite);
    }
    for (size_t i = 0; i < 2; i++)
        REQUIRE(test_host_add_peer(&hosts[i], 0, hosts[1 - i].identities[0].card, &fault));

    struct seal_ends ends = ends_of(&hosts[0]);
    scene->envelope = (struct envelope){.expiry = NOW + 1, .key_length = KEY_DEFAULT_BYTES};
    REQUIRE(seal_start(&jobs, &hosts[0].ake, &ends, &fault));
    test_host_run(&hosts[0], &jobs);
    REQUIRE(seal_finish(&scene->result, &scene->envelope, &hosts[0].ake, &ends, &jobs, &fault));
    job_list_clear(&jobs);
}

void fuzz_prepare(void)
{
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        prepare(&scenes[i], suites[i]);
}

static bool unseal(struct ake_result *result, struct test_host *host, struct span bytes,
                   struct fault *fault)
{
    static struct confirmations known; /* What it holds may change the cost, but no verdict. */
    struct seal_ends ends = ends_of(host);
    struct envelope envelope;
    struct job_list jobs;

    if (!envelope_read(&envelope, bytes, fault))
        return false;
    if (!envelope_passes_gate(&envelope, &ends))
        return gate_refuse(fault);
    if (!envelope_check_terms(&envelope, NOW, 0, fault))
        return false;
    REQUIRE(envelope.key_length >= KEY_MIN_BYTES && envelope.key_length <= KEY_MAX_BYTES);
    if (!unseal_start(&jobs, &host->ake, &known, &envelope, &ends, fault))
        return false;
    test_host_run(host, &jobs);
    bool ok = unseal_finish(result, &known, &envelope, &ends, &jobs, fault);
    job_list_clear(&jobs);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = SPAN(data, size);
    struct scene *scene = &scenes[take_byte(&input) % COUNT_OF(suites)];
    const struct envelope *real = &scene->envelope;
    uint8_t mode = take_byte(&input);
    bool reflected = mode & 1, forged = mode & 2, resizes = mode & 4;
    size_t length = resizes ? input.size : real->size;
    uint8_t *bytes = calloc(length ? length : 1, 1); /* Of the exact size, for the sanitizer. */
    struct ake_result result;
    struct fault fault;

    REQUIRE(bytes);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (i < real->size ? real->bytes[i] : 0) ^ take_byte(&input);
    forged_tag_bytes = forged ? SIZE_MAX : 0;

    bool comparable = !reflected && length == real->size;
    bool opens = unseal(&result, &scene->hosts[!reflected], SPAN(bytes, length), &fault);
    REQUIRE(forged || opens == (comparable && memcmp(bytes, real->bytes, length) == 0));
    if (opens) {
        /* Even with forged tags, another body gives another key. */
        size_t body = length - ENVELOPE_CONFIRMATION_BYTES - GATE_MAC_BYTES;

        REQUIRE((memcmp(result.master, scene->result.master, HASH_BYTES) == 0) ==
                (comparable && memcmp(bytes, real->bytes, body) == 0));
    } else {
        require_clean_text(fault.text);
    }
    free(bytes);
    return 0;
}
