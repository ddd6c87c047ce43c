/* Latencies in fixed memory. Each power of two is cut into 128 buckets, so a percentile is too
 * high by less than 0.8%, and never too low. */
#ifndef ISOKEX_CLI_BENCH_HISTOGRAM_H
#define ISOKEX_CLI_BENCH_HISTOGRAM_H

#include <stdbool.h>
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

double histogram_mean_ms(const struct latency_histogram *histogram);

struct latency_mark {
    const char *name;
    unsigned thousandths;
};

/* The percentiles that are reported, in rising order. An entry without a name ends them. */
#define LATENCY_MARKS 5
extern const struct latency_mark latency_marks[LATENCY_MARKS + 1];

double histogram_mark_ms(const struct latency_histogram *histogram,
                         const struct latency_mark *mark);

/* Whether there are enough samples for one to lie above the percentile. With fewer, it is only the
 * maximum by another name. The maximum itself needs one sample. */
bool histogram_supports(const struct latency_histogram *histogram, const struct latency_mark *mark);

/* Goes through the samples in rising bars, none of them empty or narrower than a microsecond.
 * Start *cursor at 0. Returns the next bar's count, or 0 after the last. */
uint64_t histogram_next_bar(const struct latency_histogram *histogram, size_t *cursor,
                            uint64_t *ceiling_us);

void histogram_draw(FILE *stream, const struct latency_histogram *histogram);

#endif
