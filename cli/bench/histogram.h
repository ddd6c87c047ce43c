/* Latencies in fixed memory. Each power of two is cut into 128 buckets, so a percentile is too
 * high by less than 0.8%, and never too low. */
#ifndef ISOKEX_CLI_BENCH_HISTOGRAM_H
#define ISOKEX_CLI_BENCH_HISTOGRAM_H

#include <stdint.h>
#include <stdio.h>

#define HISTOGRAM_STEP_BITS 7
#define HISTOGRAM_BUCKETS ((65 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS)

struct latency_histogram {
    uint64_t count, min_ns, max_ns;
    double sum_ns;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct latency_histogram *histogram, uint64_t ns);

/* The least latency that this many thousandths of the samples do not exceed; 0 without samples. */
uint64_t histogram_percentile(const struct latency_histogram *histogram, unsigned thousandths);

void histogram_draw(FILE *stream, const struct latency_histogram *histogram);

#endif
