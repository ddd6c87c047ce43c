/* bench --to: the responder of each handshake is on the host that runs bench --serve. */
#ifndef ISOKEX_CLI_BENCH_FAR_HOST_H
#define ISOKEX_CLI_BENCH_FAR_HOST_H

#include "cli/bench/bench.h"

struct far_host {
    uint64_t patience_ms;  /* How long it may leave a ping unanswered. */
    uint64_t heard_ms;     /* When its last frame came. */
    uint64_t pinged_ms;    /* 0 unless a ping has been sent since then. */
    uint64_t timed_out_ns; /* When the load generator last looked for overdue handshakes. */
    uint32_t serial;
    char goodbye[256], error[512];
    struct far_wire wire;
};

/* Sets bench->far_host, and bench->peer if that is empty. A private near daemon swaps cards with
 * the far one; a running daemon is never given a card. Disconnect even after a failure. */
bool far_host_connect(struct bench *bench, isokex *near);
void far_host_disconnect(struct bench *bench);

/* As cpu_meter_start, and as cpu_meter_stop with cpu_meter_total, for the far daemon. */
void far_host_start_meter(struct far_host *far);
double far_host_stop_meter(struct far_host *far);

/* As operation_advance, for a result of the near daemon. */
enum outcome far_host_advance(struct bench *bench, struct bench_operation *operation);

/* Call it when an operation ends. If the far daemon is still at it, this stops that. */
void far_host_forget(struct far_host *far, const struct bench_operation *operation);

/* An operation that a frame from the far host has ended. */
struct far_verdict {
    struct bench_operation *operation;
    enum outcome outcome;
    struct refusal why;
};

/* Works through the frames that have been received, up to the next that ends an operation. */
bool far_host_next_verdict(struct bench *bench, struct far_verdict *verdict);

/* Pings a far host that has been quiet. Returns NULL, or a sentence that says why it is lost. */
const char *far_host_check(struct bench *bench);

#endif
