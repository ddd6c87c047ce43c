/* The load tester. bench.c sets up and reports, bench_load.c paces, and bench_ops.c knows the
 * calls that make up each operation. */
#ifndef ISOKEX_CLI_BENCH_BENCH_H
#define ISOKEX_CLI_BENCH_BENCH_H

#include "cli/bench/histogram.h"
#include "cli/io/context.h"

/* The daemon's default limit on the requests in flight on one connection. */
#define LANE_CAPACITY 256
#define MAX_LANES 400

enum side {
    NEAR,
    FAR,
};

enum outcome {
    RUNNING,
    COMPLETED,
    MISMATCHED,
    REFUSED, /* The call says why. */
};

struct operation {
    struct lane *lane;
    struct operation *next_free;
    uint64_t number;
    uint64_t started_ns;  /* In an open loop, when it should have started. */
    uint64_t answered_ns; /* Set where the latency ends before the operation does. */
    isokex_call *calls[2], *release;
};

/* A connection to each daemon. */
struct lane {
    isokex *clients[2];
    struct operation *free;
    struct operation operations[LANE_CAPACITY];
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

    uint64_t concurrency; /* 0 for an open loop. */
    double rate;
    uint64_t duration_ns, count; /* UINT64_MAX where unlimited. */
    uint64_t compare_every;

    struct lane *lanes[MAX_LANES];
    size_t lane_count;
    uint64_t start_ns, elapsed_ns, resume_ns;
    uint64_t started, running;
    uint64_t completed, failed, mismatched, busy, unsent, compared;
    enum isokex_code first_code;
    char first_error[512];
    bool hopeless;
    struct histogram latency, busy_latency;
};

/* Makes the inputs that the operation needs. Returns an exit status. */
int operation_prepare(struct bench *bench, isokex *client);

enum outcome operation_start(struct bench *bench, struct operation *operation);

/* For a call of the operation that has succeeded. */
enum outcome operation_advance(struct bench *bench, struct operation *operation, isokex_call *call);

void bench_run_load(struct bench *bench);

#endif
