#include <malloc.h>

#include "cli/bench/bench.h"
#include "cli/io/report.h"
#include "common/clock.h"

static void note_suite(struct bench *bench, const char *suite, bool insecure)
{
    if (bench->suite[0])
        return;
    snprintf(bench->suite, sizeof bench->suite, "%s", suite);
    bench->insecure = insecure;
}

/* The CSIDH set of the suite, which may name more components. */
static const char *csidh_set(char set[16], const char *suite)
{
    const char *start = suite ? strcasestr(suite, "csidh") : NULL;
    if (!start)
        return suite;
    snprintf(set, 16, "csidh%.*s", (int)strspn(start + 5, "0123456789"), start + 5);
    return set;
}

static bool keep(struct bench *bench, isokex_call **slot, isokex_call *call)
{
    *slot = call;
    if (isokex_wait(call) != ISOKEX_OK)
        return fail_call(bench->cli, call);
    const struct isokex_primitive *result = isokex_result_primitive(call);
    note_suite(bench, result->suite, result->insecure);
    return true;
}

/* Calls are freed in waves. If glibc gave their memory back to the kernel after each, the page
 * faults would cost a third of the rate of empty requests. */
static void keep_freed_memory(void)
{
#ifdef M_TRIM_THRESHOLD
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

bool operation_prepare(struct bench *bench, isokex *client)
{
    const char *suite = bench->cli->args.text[OPT_SUITE];
    const char *key_space = bench->cli->args.text[OPT_KEY_SPACE];
    uint32_t flags = bench->options.flags;
    char set[16];
    keep_freed_memory();
    switch (bench->op) {
    case OP_ACTION:
        return keep(bench, &bench->key_pair,
                    isokex_csidh(client, csidh_set(set, suite), key_space, NULL, NULL));
    case OP_KEYGEN:
    case OP_ENCAPS:
    case OP_DECAPS:
        if (!keep(bench, &bench->key_pair, isokex_kem_keygen(client, suite, key_space, flags)))
            return false;
        return bench->op != OP_DECAPS ||
               keep(bench, &bench->encapsulation,
                    isokex_kem_encaps(client, bench->suite,
                                      isokex_result_primitive(bench->key_pair)->public_key, flags));
    case OP_KEY:
    case OP_NEW:
        /* Sets up the link before the measurement. A failure shows again, with a better message, at
         * the first key. */
        cli_try(bench->cli, isokex_ping(client, bench->peer, &bench->options));
        return true;
    default:
        return true;
    }
}

static isokex_call *first_call(const struct bench *bench, const struct bench_operation *operation)
{
    isokex *client = operation->pair->clients[NEAR];
    const struct isokex_primitive *keys = isokex_result_primitive(bench->key_pair);
    const char *key_space = bench->cli->args.text[OPT_KEY_SPACE];
    uint32_t flags = bench->options.flags;
    switch (bench->op) {
    case OP_HANDSHAKE:
        return isokex_initiate(client, bench->peer, &bench->options);
    case OP_ACTION:
        return isokex_csidh(client, bench->suite, key_space, NULL, &keys->public_key);
    case OP_KEYGEN:
        return isokex_kem_keygen(client, bench->suite, key_space, flags);
    case OP_ENCAPS:
        return isokex_kem_encaps(client, bench->suite, keys->public_key, flags);
    case OP_DECAPS:
        return isokex_kem_decaps(client, bench->suite, keys->secret_key,
                                 isokex_result_primitive(bench->encapsulation)->ciphertext, flags);
    case OP_KEY:
    case OP_NEW:
        return bench->batch ? isokex_keys_new(client, bench->peer, operation->size, &bench->options)
                            : isokex_key_new(client, bench->peer, &bench->options);
    default:
        return isokex_noop(client);
    }
}

static enum outcome track(struct bench_operation *operation, isokex_call **slot, isokex_call *call)
{
    *slot = call;
    isokex_set_data(call, operation);
    return call ? RUNNING : REFUSED;
}

enum outcome operation_start(struct bench *bench, struct bench_operation *operation)
{
    return track(operation, &operation->calls[NEAR], first_call(bench, operation));
}

static enum outcome compare(struct bench *bench, struct isokex_bytes a, struct isokex_bytes b)
{
    bench->compared++;
    return a.size > 0 && a.size == b.size && memcmp(a.data, b.data, a.size) == 0 ? COMPLETED
                                                                                 : MISMATCHED;
}

static enum outcome compare_ends(struct bench *bench, const struct bench_operation *operation)
{
    enum outcome outcome = COMPLETED;
    for (size_t i = 0; i < operation->size; i++) {
        const struct isokex_key *near = isokex_result_key_at(operation->calls[NEAR], i);
        const struct isokex_key *far = isokex_result_key_at(operation->calls[FAR], i);
        if (!near || !far || compare(bench, near->secret, far->secret) != COMPLETED)
            outcome = MISMATCHED;
    }
    return outcome;
}

static enum outcome advance_handshake(struct bench *bench, struct bench_operation *operation,
                                      const isokex_call *call)
{
    const struct isokex_bytes *message = isokex_result_message(call);
    if (!message)
        return compare_ends(bench, operation);
    if (!operation->calls[FAR])
        return track(operation, &operation->calls[FAR],
                     isokex_respond(operation->pair->clients[FAR], NULL, message->data,
                                    message->size, &bench->options));
    isokex_advance(operation->calls[call == operation->calls[NEAR] ? FAR : NEAR], message->data,
                   message->size);
    return RUNNING;
}

static isokex_call *get_or_release(const struct bench *bench,
                                   const struct bench_operation *operation, bool get)
{
    isokex *client = operation->pair->clients[get ? FAR : NEAR];
    struct isokex_bytes ids[ISOKEX_MAX_BATCH];
    if (!bench->batch) {
        struct isokex_bytes id = isokex_result_key(operation->calls[NEAR])->id;
        return (get ? isokex_key_get : isokex_key_release)(client, id.data, id.size,
                                                           &bench->options);
    }
    for (size_t i = 0; i < operation->size; i++)
        ids[i] = isokex_result_key_at(operation->calls[NEAR], i)->id;
    return (get ? isokex_keys_get : isokex_keys_release)(client, ids, operation->size,
                                                         &bench->options);
}

/* new, then get at the peer, then release. The latency is that of `new`. */
static enum outcome advance_key(struct bench *bench, struct bench_operation *operation,
                                const isokex_call *call)
{
    if (call == operation->release)
        return operation->calls[FAR] ? compare_ends(bench, operation) : COMPLETED;
    if (call == operation->calls[NEAR]) {
        operation->answered_ns = clock_now_ns();
        if (operation->pair->clients[FAR] && operation->number % bench->compare_every == 0)
            return track(operation, &operation->calls[FAR], get_or_release(bench, operation, true));
    }
    return track(operation, &operation->release, get_or_release(bench, operation, false));
}

enum outcome operation_advance(struct bench *bench, struct bench_operation *operation,
                               isokex_call *call)
{
    const struct isokex_key *key = isokex_result_key_at(call, 0);
    if (key)
        note_suite(bench, key->suite, key->insecure);
    switch (bench->op) {
    case OP_HANDSHAKE:
        return advance_handshake(bench, operation, call);
    case OP_KEY:
        return advance_key(bench, operation, call);
    case OP_DECAPS:
        return compare(bench, isokex_result_primitive(call)->secret,
                       isokex_result_primitive(bench->encapsulation)->secret);
    default:
        return COMPLETED;
    }
}
