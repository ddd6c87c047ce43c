/* The stateless calls on a caller's own keys. */
#include <sodium.h>
#include <stdlib.h>

#include "crypto/suite/primitives.h"
#include "daemon/api/handlers.h"
#include "daemon/config/insecure.h"
#include "daemon/pool/pool.h"
#include "daemon/trust/policy.h"

struct primitive_call {
    const struct primitive *primitive;
    struct request *request;
    struct pool_task *task;
    struct suite suite;              /* Of a KEM call. */
    const struct csidh_space *space; /* Of a CSIDH call. */
};

/* What primitive.start is given, and the jobs that it makes. */
struct primitive_start {
    const struct incoming *in;
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list jobs;
    struct fault fault; /* A failure sets either this or in->error. */
};

struct primitive {
    const char *name;
    bool (*start)(struct primitive_call *call, struct primitive_start *start);
    bool (*finish)(struct primitive_output *output, const struct job_list *jobs,
                   struct fault *fault);
    void (*reply)(const struct primitive_call *call, ProtobufCBinaryData public_part,
                  ProtobufCBinaryData secret_part);
};

static const char *or_null(const char *text)
{
    return text[0] ? text : NULL;
}

static struct span span_of(ProtobufCBinaryData bytes)
{
    return SPAN(bytes.data, bytes.len);
}

static bool read_suite(struct primitive_call *call, struct primitive_start *start, const char *name,
                       bool allow_insecure)
{
    call->suite = SUITE_DEFAULT;
    if (name[0] && !suite_parse(&call->suite, name, strlen(name), &start->fault))
        return false;
    return suite_admit(call->suite, allow_insecure || start->in->api->host->config->allow_insecure,
                       "give this call --allow-insecure", start->in->error);
}

static bool start_keygen(struct primitive_call *call, struct primitive_start *start)
{
    const Isokex__KemKeygen *given = start->in->message->kem_keygen;

    return read_suite(call, start, given->suite, given->allow_insecure) &&
           kem_keygen_start(&start->jobs, call->suite, or_null(given->key_space), start->seed,
                            &start->fault);
}

static bool start_encaps(struct primitive_call *call, struct primitive_start *start)
{
    const Isokex__KemEncaps *given = start->in->message->kem_encaps;

    return read_suite(call, start, given->suite, given->allow_insecure) &&
           kem_encaps_start(&start->jobs, call->suite, span_of(given->public_key), start->seed,
                            &start->fault);
}

static bool start_decaps(struct primitive_call *call, struct primitive_start *start)
{
    const Isokex__KemDecaps *given = start->in->message->kem_decaps;

    return read_suite(call, start, given->suite, given->allow_insecure) &&
           kem_decaps_start(&start->jobs, call->suite, span_of(given->secret_key),
                            span_of(given->ciphertext), start->seed, &start->fault);
}

static bool start_csidh(struct primitive_call *call, struct primitive_start *start)
{
    const Isokex__Csidh *given = start->in->message->csidh;
    struct span key = span_of(given->secret_key), curve = span_of(given->public_key);

    if (given->generate && key.size > 0)
        return FAIL(start->in->error, ERROR_CODE(INVALID),
                    "give a secret key, or ask to generate one, but not both");
    if (!csidh_call_start(&start->jobs, given->set[0] ? given->set : csidh512.name,
                          or_null(given->key_space), given->generate ? NULL : &key,
                          curve.size > 0 ? &curve : NULL, start->seed, &start->fault))
        return false;
    call->space = csidh_call_space(&start->jobs);
    return true;
}

static void reply_kem(const struct primitive_call *call, Isokex__KemReply reply)
{
    struct suite_name name = suite_name(call->suite);

    reply.suite = name.text;
    reply.insecure = suite_is_insecure(call->suite);
    request_reply(call->request, RESPONSE(KEM, kem, &reply));
}

static void reply_key_pair(const struct primitive_call *call, ProtobufCBinaryData public_key,
                           ProtobufCBinaryData secret_key)
{
    reply_kem(call,
              *MESSAGE(KemReply, kem_reply, .public_key = public_key, .secret_key = secret_key));
}

static void reply_secret(const struct primitive_call *call, ProtobufCBinaryData ciphertext,
                         ProtobufCBinaryData secret)
{
    reply_kem(call, *MESSAGE(KemReply, kem_reply, .ciphertext = ciphertext, .secret = secret));
}

static void reply_curve(const struct primitive_call *call, ProtobufCBinaryData curve,
                        ProtobufCBinaryData secret_key)
{
    Isokex__CsidhReply *reply =
        MESSAGE(CsidhReply, csidh_reply, .curve = curve, .secret_key = secret_key,
                .set = (char *)call->space->set->name, .key_space = (char *)call->space->name);
    request_reply(call->request, RESPONSE(CSIDH, csidh, reply));
}

static void on_done(void *owner, struct job_list *jobs)
{
    struct primitive_call *call = owner;
    struct primitive_output output;
    struct fault fault;
    struct error error;

    if (call->primitive->finish(&output, jobs, &fault)) {
        call->primitive->reply(call, BYTES(output.public_part, output.public_size),
                               BYTES(output.secret_part, output.secret_size));
    } else {
        error_from_fault(&error, &fault);
        request_refuse(call->request, &error);
    }
    sodium_memzero(&output, sizeof output);
    free(call);
}

static void on_cancel(void *owner)
{
    struct primitive_call *call = owner;

    pool_cancel(call->task);
    free(call);
}

static bool launch(struct primitive_call *call, struct primitive_start *start)
{
    struct host *host = start->in->api->host;
    const struct credentials *caller = start->in->caller;

    if (!policy_admit_any(host, caller, call->primitive->name, start->in->error) ||
        !pool_admits(host->pool, POOL_NEW, caller->uid, start->in->error))
        return false;
    randombytes_buf(start->seed, sizeof start->seed);
    bool started = call->primitive->start(call, start);
    sodium_memzero(start->seed, sizeof start->seed);
    if (!started)
        return start->fault.code != FAULT_NONE && error_from_fault(start->in->error, &start->fault);
    call->task = pool_run_jobs(host->pool, POOL_NEW, caller->uid, &start->jobs, on_done, call);
    return call->task || error_no_memory(start->in->error);
}

static bool handle(const struct incoming *in, const struct primitive *primitive)
{
    struct primitive_call *call = malloc(sizeof *call);

    if (!call)
        return error_no_memory(in->error);
    *call = (struct primitive_call){.primitive = primitive, .request = in->request};
    if (!launch(call, &(struct primitive_start){.in = in})) {
        free(call);
        return false;
    }
    request_defer(in->request, on_cancel, call);
    return true;
}

bool handle_kem_keygen(const struct incoming *in)
{
    static const struct primitive keygen = {"keygen", start_keygen, kem_keygen_finish,
                                            reply_key_pair};

    return handle(in, &keygen);
}

bool handle_kem_encaps(const struct incoming *in)
{
    static const struct primitive encaps = {"encaps", start_encaps, kem_encaps_finish,
                                            reply_secret};

    return handle(in, &encaps);
}

bool handle_kem_decaps(const struct incoming *in)
{
    static const struct primitive decaps = {"decaps", start_decaps, kem_decaps_finish,
                                            reply_secret};

    return handle(in, &decaps);
}

bool handle_csidh(const struct incoming *in)
{
    static const struct primitive csidh = {"csidh", start_csidh, csidh_call_finish, reply_curve};

    return handle(in, &csidh);
}
