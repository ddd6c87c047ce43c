#include "daemon/api/primitives.h"

#include <sodium.h>
#include <stdlib.h>

#include "crypto/suite/primitives.h"
#include "daemon/config/insecure.h"
#include "daemon/daemon.h"
#include "daemon/pool/pool.h"
#include "daemon/trust/host.h"

struct call {
    const struct operation *operation;
    struct request *request;
    struct pool_task *task;
    struct suite suite;              /* Of a KEM call. */
    const struct csidh_space *space; /* Of a CSIDH call. */
};

/* What a start needs, and what it gives. */
struct start {
    const struct daemon *daemon;
    const Isokex__Request *message;
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list jobs;
    struct fault fault;
    struct error error; /* Unless the fault is set. */
};

struct operation {
    const char *name;
    bool (*start)(struct call *call, struct start *start);
    bool (*finish)(struct primitive_output *output, const struct job_list *jobs,
                   struct fault *fault);
    void (*reply)(const struct call *call, ProtobufCBinaryData public_part,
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

static bool read_suite(struct call *call, struct start *start, const char *name,
                       bool allow_insecure)
{
    call->suite = SUITE_DEFAULT;
    if (name[0] && !suite_parse(&call->suite, name, strlen(name), &start->fault))
        return false;
    return suite_admit(call->suite, allow_insecure || start->daemon->config->allow_insecure,
                       "give this call --allow-insecure", &start->error);
}

static bool start_keygen(struct call *call, struct start *start)
{
    const Isokex__KemKeygen *given = start->message->kem_keygen;

    return read_suite(call, start, given->suite, given->allow_insecure) &&
           kem_keygen_start(&start->jobs, call->suite, or_null(given->key_space), start->seed,
                            &start->fault);
}

static bool start_encaps(struct call *call, struct start *start)
{
    const Isokex__KemEncaps *given = start->message->kem_encaps;

    return read_suite(call, start, given->suite, given->allow_insecure) &&
           kem_encaps_start(&start->jobs, call->suite, span_of(given->public_key), start->seed,
                            &start->fault);
}

static bool start_decaps(struct call *call, struct start *start)
{
    const Isokex__KemDecaps *given = start->message->kem_decaps;

    return read_suite(call, start, given->suite, given->allow_insecure) &&
           kem_decaps_start(&start->jobs, call->suite, span_of(given->secret_key),
                            span_of(given->ciphertext), start->seed, &start->fault);
}

static bool start_csidh(struct call *call, struct start *start)
{
    const Isokex__Csidh *given = start->message->csidh;
    struct span key = span_of(given->secret_key), curve = span_of(given->public_key);

    if (given->generate && key.size > 0)
        return FAIL(&start->error, ERROR_CODE(INVALID),
                    "give a secret key, or ask to generate one, but not both");
    if (!csidh_call_start(&start->jobs, given->set[0] ? given->set : csidh512.name,
                          or_null(given->key_space), given->generate ? NULL : &key,
                          curve.size > 0 ? &curve : NULL, start->seed, &start->fault))
        return false;
    call->space = csidh_call_space(&start->jobs);
    return true;
}

static void reply_kem(const struct call *call, Isokex__KemReply reply)
{
    struct suite_name name = suite_name(call->suite);

    reply.suite = name.text;
    reply.insecure = suite_is_insecure(call->suite);
    REQUEST_REPLY(call->request, KEM, kem, &reply);
}

static void reply_key_pair(const struct call *call, ProtobufCBinaryData public_key,
                           ProtobufCBinaryData secret_key)
{
    Isokex__KemReply reply = ISOKEX__KEM_REPLY__INIT;

    reply.public_key = public_key;
    reply.secret_key = secret_key;
    reply_kem(call, reply);
}

static void reply_secret(const struct call *call, ProtobufCBinaryData ciphertext,
                         ProtobufCBinaryData secret)
{
    Isokex__KemReply reply = ISOKEX__KEM_REPLY__INIT;

    reply.ciphertext = ciphertext;
    reply.secret = secret;
    reply_kem(call, reply);
}

static void reply_curve(const struct call *call, ProtobufCBinaryData curve,
                        ProtobufCBinaryData secret_key)
{
    Isokex__CsidhReply reply = ISOKEX__CSIDH_REPLY__INIT;

    reply.curve = curve;
    reply.secret_key = secret_key;
    reply.set = (char *)call->space->set->name;
    reply.key_space = (char *)call->space->name;
    REQUEST_REPLY(call->request, CSIDH, csidh, &reply);
}

static void on_done(void *owner, struct job_list *jobs)
{
    struct call *call = owner;
    struct primitive_output output;
    struct fault fault;
    struct error error;

    if (call->operation->finish(&output, jobs, &fault)) {
        call->operation->reply(call, (ProtobufCBinaryData){output.public_size, output.public_part},
                               (ProtobufCBinaryData){output.secret_size, output.secret_part});
    } else {
        error_from_fault(&error, &fault);
        request_refuse(call->request, &error);
    }
    sodium_memzero(&output, sizeof output);
    free(call);
}

static void on_cancel(void *owner)
{
    struct call *call = owner;

    pool_cancel(call->task);
    free(call);
}

static bool launch(struct call *call, struct start *start)
{
    const struct daemon *daemon = start->daemon;
    const struct credentials *caller = request_caller(call->request);

    if (!policy_admit_any(daemon->host, caller, call->operation->name, &start->error) ||
        !pool_admits(daemon->pool, POOL_NEW, caller->uid, &start->error))
        return false;
    randombytes_buf(start->seed, sizeof start->seed);
    bool started = call->operation->start(call, start);
    sodium_memzero(start->seed, sizeof start->seed);
    if (!started)
        return start->fault.code != FAULT_NONE && error_from_fault(&start->error, &start->fault);
    call->task = pool_run_jobs(daemon->pool, POOL_NEW, caller->uid, &start->jobs, on_done, call);
    return call->task || error_no_memory(&start->error);
}

static void run(const struct operation *operation, struct daemon *daemon, struct request *request,
                const Isokex__Request *message)
{
    struct start start = {.daemon = daemon, .message = message};
    struct call *call = malloc(sizeof *call);

    if (call)
        *call = (struct call){.operation = operation, .request = request};
    if (call ? launch(call, &start) : error_no_memory(&start.error)) {
        request_defer(request, on_cancel, call);
    } else {
        request_refuse(request, &start.error);
        free(call);
    }
}

void handle_kem_keygen(struct daemon *daemon, struct request *request,
                       const Isokex__Request *message)
{
    static const struct operation keygen = {"keygen", start_keygen, kem_keygen_finish,
                                            reply_key_pair};

    run(&keygen, daemon, request, message);
}

void handle_kem_encaps(struct daemon *daemon, struct request *request,
                       const Isokex__Request *message)
{
    static const struct operation encaps = {"encaps", start_encaps, kem_encaps_finish,
                                            reply_secret};

    run(&encaps, daemon, request, message);
}

void handle_kem_decaps(struct daemon *daemon, struct request *request,
                       const Isokex__Request *message)
{
    static const struct operation decaps = {"decaps", start_decaps, kem_decaps_finish,
                                            reply_secret};

    run(&decaps, daemon, request, message);
}

void handle_csidh(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    static const struct operation csidh = {"csidh", start_csidh, csidh_call_finish, reply_curve};

    run(&csidh, daemon, request, message);
}
