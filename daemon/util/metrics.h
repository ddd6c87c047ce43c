/* Counters, and their Prometheus text. Loop thread only. */
#ifndef ISOKEX_UTIL_METRICS_H
#define ISOKEX_UTIL_METRICS_H

#include <stdint.h>
#include <stdio.h>

#include "crypto/ake/result.h"

#define HISTOGRAM_BOUNDS 14

struct histogram {
    uint64_t buckets[HISTOGRAM_BOUNDS + 1]; /* Not cumulative. The last has no bound. */
    uint64_t total_ns;
};

enum outcome {
    OUTCOME_ESTABLISHED,
    OUTCOME_FAILED,
    OUTCOME_BUSY,
    OUTCOME_TIMED_OUT,
    OUTCOME_ABANDONED,
    OUTCOMES,
};

struct metrics {
    uint64_t started_ms; /* By clock_now_ms. */
    uint64_t requests, busy, denials, connections_refused;
    uint64_t csidh_actions, csidh_actions_ahead, batches, batched_jobs;
    uint64_t stock_hits, stock_misses, stock_encapsulation_hits;
    uint64_t handshakes[FLOW_SEAL + 1][OUTCOMES];
    struct histogram handshake_time, queue_wait;
};

void histogram_add(struct histogram *histogram, uint64_t ns);

/* Each writes one whole family without labels. `name` gets the prefix "isokex_". */
void metrics_write_counter(FILE *out, const char *name, const char *help, uint64_t value);
void metrics_write_gauge(FILE *out, const char *name, const char *help, double value);

/* Over all flows. */
uint64_t metrics_handshakes(const struct metrics *metrics, enum outcome outcome);

/* The families with labels: handshakes and the histograms. */
void metrics_write(FILE *out, const struct metrics *metrics);

#endif
