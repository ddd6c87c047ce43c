#include "cli/bench/histogram.h"

#include <inttypes.h>

#define STEPS (1u << HISTOGRAM_STEP_BITS)
#define MAX_ROWS 12
#define BAR_WIDTH 40

static size_t bucket_of(uint64_t ns)
{
    if (ns < STEPS)
        return ns;
    unsigned shift = 63 - (unsigned)__builtin_clzll(ns) - HISTOGRAM_STEP_BITS;
    return shift * STEPS + (ns >> shift);
}

/* The largest sample that the bucket can hold. */
static uint64_t ceiling_of(const struct latency_histogram *histogram, size_t bucket)
{
    size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    uint64_t ceiling = ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
    return ceiling < histogram->max_ns ? ceiling : histogram->max_ns;
}

void histogram_add(struct latency_histogram *histogram, uint64_t ns)
{
    if (histogram->count++ == 0 || ns < histogram->min_ns)
        histogram->min_ns = ns;
    if (ns > histogram->max_ns)
        histogram->max_ns = ns;
    histogram->sum_ns += (double)ns;
    histogram->buckets[bucket_of(ns)]++;
}

uint64_t histogram_percentile(const struct latency_histogram *histogram, unsigned thousandths)
{
    uint64_t rank = (histogram->count * thousandths + 999) / 1000, seen = 0;
    size_t bucket = 0;
    while ((seen += histogram->buckets[bucket]) < rank)
        bucket++;
    return ceiling_of(histogram, bucket);
}

double histogram_mean_ms(const struct latency_histogram *histogram)
{
    return histogram->count ? histogram->sum_ns / (double)histogram->count / 1e6 : 0;
}

const struct latency_mark latency_marks[LATENCY_MARKS + 1] = {
    {"p50", 500}, {"p90", 900}, {"p99", 990}, {"p999", 999}, {"max", 1000},
};

double histogram_mark_ms(const struct latency_histogram *histogram, const struct latency_mark *mark)
{
    return (double)histogram_percentile(histogram, mark->thousandths) / 1e6;
}

bool histogram_supports(const struct latency_histogram *histogram, const struct latency_mark *mark)
{
    unsigned above = 1000 - mark->thousandths;
    return above ? histogram->count * above >= 1000 : histogram->count > 0;
}

uint64_t histogram_next_bar(const struct latency_histogram *histogram, size_t *cursor,
                            uint64_t *ceiling_us)
{
    uint64_t count = 0;
    for (; *cursor < HISTOGRAM_BUCKETS; ++*cursor) {
        uint64_t ns = ceiling_of(histogram, *cursor), us = ns / 1000 + (ns % 1000 != 0);
        if (count > 0 && us != *ceiling_us)
            break;
        *ceiling_us = us;
        count += histogram->buckets[*cursor];
    }
    return count;
}

void histogram_draw(FILE *stream, const struct latency_histogram *histogram)
{
    size_t first = bucket_of(histogram->min_ns), span = bucket_of(histogram->max_ns) - first;
    size_t per_row = span / MAX_ROWS + 1;
    uint64_t rows[MAX_ROWS] = {0}, tallest = 1;
    for (size_t i = 0; i <= span; i++) {
        rows[i / per_row] += histogram->buckets[first + i];
        tallest = rows[i / per_row] > tallest ? rows[i / per_row] : tallest;
    }
    for (size_t row = 0; row <= span / per_row; row++) {
        uint64_t ceiling = ceiling_of(histogram, first + (row + 1) * per_row - 1);
        fprintf(stream, "  <= %10.3f ms %9" PRIu64 " ", (double)ceiling / 1e6, rows[row]);
        for (uint64_t i = 0; i * tallest < rows[row] * BAR_WIDTH; i++)
            fputc('#', stream);
        fputc('\n', stream);
    }
}
