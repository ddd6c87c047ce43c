/* The load tester. measure.c decides which loads to run, load_generator.c when to start an
 * operation, and operations.c makes the calls that it consists of. */
#ifndef ISOKEX_CLI_BENCH_BENCH_H
#define ISOKEX_CLI_BENCH_BENCH_H

#include "cli/bench/cpu_meter.h"
#include "cli/bench/far_wire.h"
#include "cli/bench/histogram.h"
#include "cli/io/context.h"

/* The daemon's default limit on the requests in flight on one connection. */
#define PAIR_CAPACITY 256
#define MAX_PAIRS 400
#define SWEEP_STEPS 7

enum side {
    NEAR, /* The daemon under load. */
    FAR,  /* Its peer. */
    BOTH, /* Only for CPU time: their sum. */
};

enum outcome {
    RUNNING,
    COMPLETED,
    MISMATCHED,
    REFUSED,
};

struct refusal {
    enum isokex_code code;
    const char *error;
};

struct bench_operation {
    struct client_pair *pair; /* NULL while it is free. */
    struct bench_operation *next_free;
    uint64_t number;
    size_t size;          /* How much it counts for: its keys with --batch, and otherwise 1. */
    uint64_t started_ns;  /* In an open loop, when it should have started. */
    uint64_t answered_ns; /* When its latency ended, if that is before its last call; else 0. */
    isokex_call *calls[2], *release;

    /* With a far host, these stand in for calls[FAR]. The id is 0 until a message has been sent. */
    uint32_t far_id;
    bool has_far_tag;
    uint8_t far_tag[FAR_TAG_BYTES];
};

/* A connection to each daemon, and the operations that can be in flight on them. */
struct client_pair {
    size_t index;
    isokex *clients[2];
    struct bench_operation *free;
    struct bench_operation operations[PAIR_CAPACITY];
};

struct bench_load {
    uint64_t concurrency; /* 0 for an open loop. */
    double rate;
    double percent; /* The rate as a share of the capacity, or 0 if it was given outright. */
    uint64_t duration_ns, count; /* UINT64_MAX where unlimited. */
};

/* A stretch of time under one load, and what came of it. */
struct bench_run {
    struct bench_load load;
    uint64_t start_ns, resume_ns;
    uint64_t started, running;
    uint64_t completed, failed, mismatched, busy, unsent, compared;
    double seconds, per_second;
    double cpu_ms[BOTH + 1]; /* For one completed operation. NAN where unknown. */
    enum isokex_code first_code;
    char first_error[512];
    bool hopeless; /* Further operations would fail too, so none is started. */
    struct latency_histogram latency, busy_latency;
};

struct bench_sweep {
    struct bench_run flat_out; /* The closed loop that measured the capacity. */
    struct bench_run steps[SWEEP_STEPS];
    size_t count;
};

struct bench {
    struct cli *cli;
    enum bench_op op;
    struct isokex_options options;
    const char *socket_paths[2]; /* The far one is NULL where it is not needed, or out of reach. */
    char peer[64];
    char suite[96];
    bool insecure;
    isokex_call *key_pair, *encapsulation; /* The fixed inputs of the primitives. */

    char backend[32]; /* Of the near daemon, like `workers`. */
    uint32_t workers;
    double capacity;    /* Operations a second; 0 until it has been measured. */
    double wanted_rate; /* Of --for, or 0. */
    uint64_t warm_up_ns;
    uint64_t compare_every;
    size_t batch; /* Keys in each request, or 0 for the requests that take a single key. */

    struct far_host *far_host; /* NULL without --to. */
    struct cpu_meter meters[2];
    struct client_pair *pairs[MAX_PAIRS];
    size_t pair_count;
    struct bench_run *run; /* The one under way. */
    uint64_t compared;     /* Keys, in that run so far. */
};

static inline bool uses_link(const struct bench *bench)
{
    return bench->op == OP_KEY || bench->op == OP_NEW;
}

static inline bool has_two_ends(const struct bench *bench)
{
    return bench->op == OP_HANDSHAKE || uses_link(bench);
}

static inline const char *flow_word(const struct bench *bench)
{
    return option_word(OPT_FLOW, bench->options.flow ? bench->options.flow : ISOKEX_FLOW_FSXY);
}

static inline bool went_well(const struct bench_run *run)
{
    return run->first_code == ISOKEX_OK && run->mismatched == 0;
}

/* Makes the inputs that the operation needs. Reports a failure. */
bool operation_prepare(struct bench *bench, isokex *client);

enum outcome operation_start(struct bench *bench, struct bench_operation *operation);

/* Takes the operation's next step, after one of its calls has succeeded. */
enum outcome operation_advance(struct bench *bench, struct bench_operation *operation,
                               isokex_call *call);

/* Applies the load, and waits for its last operation. The connections stay open for the next. */
void bench_run_load(struct bench *bench, struct bench_run *run, struct bench_load load);
void bench_disconnect(struct bench *bench);

/* bench_run_load, after the warm-up and with the CPU time. */
void bench_measure(struct bench *bench, struct bench_run *run, struct bench_load load);

/* Sets bench->capacity, by a closed loop that keeps the daemons busy. `asked` says only how long to
 * take. On failure *run says why, and nothing is reported. */
bool bench_find_capacity(struct bench *bench, struct bench_run *run, struct bench_load asked);

/* The load as an open loop, at that share of bench->capacity. */
struct bench_load bench_share_of_capacity(const struct bench *bench, struct bench_load load,
                                          double percent);

/* Measures the steps of a sweep, up to the capacity or to the first that does not go well. */
void bench_step_up(struct bench *bench, struct bench_sweep *sweep, struct bench_load asked);

#endif
