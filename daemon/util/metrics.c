#include "daemon/util/metrics.h"

#include <inttypes.h>

static const double bounds_seconds[HISTOGRAM_BOUNDS] = {
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30,
};

static const char *const outcome_names[OUTCOMES] = {
    [OUTCOME_ESTABLISHED] = "established",
    [OUTCOME_FAILED] = "failed",
    [OUTCOME_BUSY] = "busy",
    [OUTCOME_TIMED_OUT] = "timed_out",
    [OUTCOME_ABANDONED] = "abandoned",
};

void histogram_add(struct histogram *histogram, uint64_t ns)
{
    size_t bucket = 0;

    while (bucket < HISTOGRAM_BOUNDS && (double)ns > bounds_seconds[bucket] * 1e9)
        bucket++;
    histogram->buckets[bucket]++;
    histogram->total_ns += ns;
}

static void write_heading(FILE *out, const char *name, const char *help, const char *type)
{
    fprintf(out, "# HELP isokex_%s %s\n# TYPE isokex_%s %s\n", name, help, name, type);
}

void metrics_write_counter(FILE *out, const char *name, const char *help, uint64_t value)
{
    write_heading(out, name, help, "counter");
    fprintf(out, "isokex_%s %" PRIu64 "\n", name, value);
}

void metrics_write_gauge(FILE *out, const char *name, const char *help, double value)
{
    write_heading(out, name, help, "gauge");
    fprintf(out, "isokex_%s %.15g\n", name, value);
}

static void write_histogram(FILE *out, const char *name, const char *help,
                            const struct histogram *histogram)
{
    uint64_t count = 0;

    write_heading(out, name, help, "histogram");
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        count += histogram->buckets[i];
        fprintf(out, "isokex_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, bounds_seconds[i], count);
    }
    count += histogram->buckets[HISTOGRAM_BOUNDS];
    fprintf(out, "isokex_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    fprintf(out, "isokex_%s_sum %.9f\n", name, (double)histogram->total_ns / 1e9);
    fprintf(out, "isokex_%s_count %" PRIu64 "\n", name, count);
}

void metrics_write(FILE *out, const struct metrics *metrics)
{
    write_heading(out, "handshakes_total", "Handshakes that ended, by flow and outcome.",
                  "counter");
    for (enum flow flow = FLOW_FSXY; flow <= FLOW_SEAL; flow++)
        for (size_t i = 0; i < OUTCOMES; i++)
            fprintf(out, "isokex_handshakes_total{flow=\"%s\",outcome=\"%s\"} %" PRIu64 "\n",
                    flow_name(flow), outcome_names[i], metrics->handshakes[flow][i]);
    write_histogram(out, "handshake_duration_seconds", "From a handshake's start to its key.",
                    &metrics->handshake_time);
    write_histogram(out, "queue_wait_seconds", "How long a request's job waited for a worker.",
                    &metrics->queue_wait);
}

uint64_t metrics_handshakes(const struct metrics *metrics, enum outcome outcome)
{
    uint64_t total = 0;

    for (enum flow flow = FLOW_FSXY; flow <= FLOW_SEAL; flow++)
        total += metrics->handshakes[flow][outcome];
    return total;
}
