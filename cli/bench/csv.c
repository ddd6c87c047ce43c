#include "cli/bench/csv.h"

#include <math.h>

#include "common/escape.h"

/* One function prints both the heading and the rows, so that they cannot differ in their order. */
struct csv_line {
    bool is_heading;
    size_t cells;
};

/* Returns whether the cell's value is still to be printed. */
static bool begin_cell(struct csv_line *line, const char *name)
{
    printf("%s%s", line->cells++ ? "," : "", line->is_heading ? name : "");
    return !line->is_heading;
}

static void text_cell(struct csv_line *line, const char *name, const char *text)
{
    char escaped[256];
    if (!begin_cell(line, name))
        return;
    escape_line(escaped, sizeof escaped, text);
    const char *quotes = strpbrk(escaped, ",\"") ? "\"" : "";
    /* The apostrophe keeps a spreadsheet from taking the text for a formula. */
    printf("%s%s", quotes, strspn(escaped, "=+-@") ? "'" : "");
    for (const char *c = escaped; *c; c++)
        printf("%s%c", *c == '"' ? "\"" : "", *c);
    fputs(quotes, stdout);
}

static void number_cell(struct csv_line *line, const char *name, double value, int decimals)
{
    if (begin_cell(line, name) && !isnan(value))
        printf("%.*f", decimals, value);
}

static void count_cell(struct csv_line *line, const char *name, uint64_t value)
{
    number_cell(line, name, (double)value, 0);
}

static double if_given(double value)
{
    return value > 0 ? value : NAN;
}

static void latency_cells(struct csv_line *line, const struct latency_histogram *latency)
{
    char name[32], too_few[64] = "";
    size_t length = 0;
    number_cell(line, "mean_ms", histogram_mean_ms(latency), 4);
    for (const struct latency_mark *mark = latency_marks; mark->name; mark++) {
        snprintf(name, sizeof name, "%s_ms", mark->name);
        number_cell(line, name, histogram_mark_ms(latency, mark), 4);
        if (!histogram_supports(latency, mark))
            length += (size_t)snprintf(too_few + length, sizeof too_few - length, "%s%s",
                                       length ? " " : "", mark->name);
    }
    text_cell(line, "too_few_samples", too_few);
}

static void print_line(const struct bench *bench, const struct bench_run *run, bool is_heading)
{
    struct csv_line *line = &(struct csv_line){.is_heading = is_heading};
    double wanted_rate = if_given(bench->wanted_rate);
    text_cell(line, "op", option_word(OPT_OP, bench->op));
    number_cell(line, "batch", if_given((double)bench->batch), 0);
    text_cell(line, "suite", bench->suite);
    text_cell(line, "flow", bench->op == OP_HANDSHAKE ? flow_word(bench) : "");
    text_cell(line, "insecure", bench->insecure ? "true" : "false");
    text_cell(line, "backend", bench->backend);
    count_cell(line, "workers", bench->workers);
    number_cell(line, "capacity", if_given(bench->capacity), 3);
    number_cell(line, "load_percent", if_given(run->load.percent), 3);
    number_cell(line, "concurrency", if_given((double)run->load.concurrency), 0);
    number_cell(line, "rate", if_given(run->load.rate), 3);
    number_cell(line, "seconds", run->seconds, 4);
    count_cell(line, "completed", run->completed);
    count_cell(line, "compared", run->compared);
    count_cell(line, "mismatched", run->mismatched);
    count_cell(line, "failed", run->failed);
    count_cell(line, "busy", run->busy);
    count_cell(line, "unsent", run->unsent);
    number_cell(line, "per_second", run->per_second, 3);
    latency_cells(line, &run->latency);
    number_cell(line, "cpu_ms_initiator", run->cpu_ms[NEAR], 6);
    number_cell(line, "cpu_ms_responder", run->cpu_ms[FAR], 6);
    number_cell(line, "cpu_ms_total", run->cpu_ms[BOTH], 6);
    number_cell(line, "for", wanted_rate, 3);
    number_cell(line, "cores_initiator", run->cpu_ms[NEAR] * wanted_rate / 1e3, 6);
    number_cell(line, "cores_responder", run->cpu_ms[FAR] * wanted_rate / 1e3, 6);
    number_cell(line, "cores_total", run->cpu_ms[BOTH] * wanted_rate / 1e3, 6);
    putchar('\n');
}

void csv_print(const struct bench *bench, const struct bench_run *runs, size_t count)
{
    print_line(bench, runs, true);
    for (size_t i = 0; i < count; i++)
        print_line(bench, &runs[i], false);
}
