#include "cli/bench/plot.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/io/report.h"

/* The picture, and the edges of the area inside the axes. */
#define WIDTH 760
#define HEIGHT 460
#define LEFT 76
#define RIGHT 650
#define TOP 76
#define BOTTOM 384

/* For each of latency_marks. They stay apart for colour-blind readers. */
static const struct {
    const char *colour, *dashes;
} pens[LATENCY_MARKS] = {
    {"#0072b2", "none"}, {"#009e73", "none"}, {"#d55e00", "none"},
    {"#cc79a7", "6 3"},  {"#777777", "2 3"},
};

/* The latency axis is logarithmic. Its ends are places in the series ..., 0.5, 1, 2, 5, 10, ... */
struct latency_axis {
    int low, high;
};

/* Place 0 is a microsecond. */
static double tick_ms(int place)
{
    static const double digits[] = {1, 2, 5};
    int decade = place / 3;
    return digits[place % 3] * pow(10, decade - 3);
}

static struct latency_axis fit_axis(const struct bench_sweep *sweep)
{
    struct latency_axis axis = {0, 1};
    double least = INFINITY, most = 0;
    for (const struct bench_run *run = sweep->steps; run < sweep->steps + sweep->count; run++) {
        if (run->completed) {
            least = fmin(least, histogram_mark_ms(&run->latency, &latency_marks[0]));
            most = fmax(most, (double)run->latency.max_ns / 1e6);
        }
    }
    while (tick_ms(axis.high) < most)
        axis.high++;
    while (axis.low + 1 < axis.high && tick_ms(axis.low + 1) < least)
        axis.low++;
    return axis;
}

static double x_of(double percent)
{
    return LEFT + (RIGHT - LEFT) * percent / 100;
}

static double y_of(struct latency_axis axis, double ms)
{
    double low = tick_ms(axis.low), high = tick_ms(axis.high);
    return BOTTOM - (BOTTOM - TOP) * log(fmax(ms, low) / low) / log(high / low);
}

/* The names come from a daemon, and are plain ASCII unless it is hostile. */
static void print_name(FILE *svg, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c == '<' || *c == '>' || *c == '&')
            fprintf(svg, "&#%d;", *c);
        else
            fputc(*c >= ' ' && *c <= '~' ? *c : '?', svg);
}

static int decimals_for(double rate)
{
    return rate >= 100 ? 0 : rate >= 1 ? 1 : 3;
}

static void draw_titles(FILE *svg, const struct bench *bench, const struct bench_sweep *sweep)
{
    fprintf(svg, "<text x='%d' y='30' font-size='16' font-weight='bold'>Latency against load: %s%s",
            LEFT, option_word(OPT_OP, bench->op), bench->suite[0] ? ", " : "");
    print_name(svg, bench->suite);
    fprintf(svg, "</text>\n<text x='%d' y='52' fill='#555'>Capacity %.*f a second; ", LEFT,
            decimals_for(bench->capacity), bench->capacity);
    if (!isnan(sweep->flat_out.cpu_ms[BOTH]))
        fprintf(svg, "%.3g ms of CPU each; ", sweep->flat_out.cpu_ms[BOTH]);
    fprintf(svg, "%u worker%s on ", bench->workers, bench->workers == 1 ? "" : "s");
    print_name(svg, bench->backend);
    fprintf(svg, "%s</text>\n", bench->insecure ? "; the suite is insecure" : "");
    fprintf(svg,
            "<text x='%d' y='%d' text-anchor='middle'>Load: %s started a second, and their "
            "share of the capacity</text>\n"
            "<text transform='translate(20 %d) rotate(-90)' text-anchor='middle'>Latency, ms "
            "(logarithmic)</text>\n",
            (LEFT + RIGHT) / 2, HEIGHT - 16, bench->batch ? "keys" : "operations",
            (TOP + BOTTOM) / 2);
}

static void draw_grid(FILE *svg, const struct bench_sweep *sweep, struct latency_axis axis)
{
    for (int place = axis.low; place <= axis.high; place++) {
        double y = y_of(axis, tick_ms(place));
        if (axis.high - axis.low > 15 && place % 3 != 0)
            continue;
        fprintf(svg,
                "<path d='M%d %.1fH%d' stroke='#ddd'/>"
                "<text x='%d' y='%.1f' text-anchor='end'>%.10g</text>\n",
                LEFT, y, RIGHT, LEFT - 8, y + 4, tick_ms(place));
    }
    for (const struct bench_run *run = sweep->steps; run < sweep->steps + sweep->count; run++) {
        double x = x_of(run->load.percent);
        fprintf(svg,
                "<path d='M%.1f %dV%d' stroke='#ddd'/>"
                "<text x='%.1f' y='%d' text-anchor='middle'>%.*f</text>"
                "<text x='%.1f' y='%d' text-anchor='middle' fill='#555'>%.0f%%</text>\n",
                x, TOP, BOTTOM, x, BOTTOM + 18, decimals_for(run->load.rate), run->load.rate, x,
                BOTTOM + 34, run->load.percent);
        /* The latencies leave out what was refused, so say where that flatters them. */
        if (run->busy || run->failed || run->unsent)
            fprintf(
                svg,
                "<text x='%.1f' y='%d' text-anchor='middle' font-size='10' fill='#b00'>"
                "%.0f%% lost</text>\n",
                x, TOP - 5,
                ceil(100 * (double)(run->busy + run->failed + run->unsent) / (double)run->started));
    }
    fprintf(svg, "<path d='M%d %dV%dH%d' fill='none' stroke='#222'/>\n", LEFT, TOP, BOTTOM, RIGHT);
}

/* Returns false, having drawn nothing, if no step has enough samples for that percentile. */
static bool draw_curve(FILE *svg, const struct bench_sweep *sweep, struct latency_axis axis,
                       size_t index)
{
    const struct latency_mark *mark = &latency_marks[index];
    double x[SWEEP_STEPS], y[SWEEP_STEPS];
    size_t count = 0;
    for (const struct bench_run *run = sweep->steps; run < sweep->steps + sweep->count; run++) {
        if (histogram_supports(&run->latency, mark)) {
            x[count] = x_of(run->load.percent);
            y[count++] = y_of(axis, histogram_mark_ms(&run->latency, mark));
        }
    }
    if (count == 0)
        return false;
    fprintf(svg, "<g id='%s' fill='%s' stroke='%s'>\n", mark->name, pens[index].colour,
            pens[index].colour);
    fprintf(svg, "<polyline fill='none' stroke-width='2' stroke-dasharray='%s' points='",
            pens[index].dashes);
    for (size_t i = 0; i < count; i++)
        fprintf(svg, "%s%.1f,%.1f", i ? " " : "", x[i], y[i]);
    fputs("'/>\n", svg);
    for (size_t i = 0; i < count; i++)
        fprintf(svg, "<circle cx='%.1f' cy='%.1f' r='2.5'/>\n", x[i], y[i]);
    fputs("</g>\n", svg);
    return true;
}

static void draw(FILE *svg, const struct bench *bench, const struct bench_sweep *sweep)
{
    struct latency_axis axis = fit_axis(sweep);
    fprintf(svg,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='12' fill='#222' role='img'>\n"
            "<title>Latency against load</title>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT);
    draw_titles(svg, bench, sweep);
    draw_grid(svg, sweep, axis);
    /* From the highest curve down, so that the legend is in the order of the curves. */
    int legend_y = TOP + 8;
    for (size_t index = LATENCY_MARKS; index-- > 0;) {
        if (!draw_curve(svg, sweep, axis, index))
            continue;
        fprintf(svg,
                "<path d='M%d %dh28' stroke='%s' stroke-width='2' stroke-dasharray='%s'/>"
                "<text x='%d' y='%d'>%s</text>\n",
                RIGHT + 22, legend_y, pens[index].colour, pens[index].dashes, RIGHT + 56,
                legend_y + 4, latency_marks[index].name);
        legend_y += 20;
    }
    fputs("</svg>\n", svg);
}

/* Returns 0 or an errno. */
static int why_unwritable(const char *path)
{
    char copy[PATH_MAX];
    struct stat info;
    if (stat(path, &info) == 0)
        return S_ISDIR(info.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    if (errno != ENOENT || path[strlen(path) - 1] == '/')
        return errno;
    snprintf(copy, sizeof copy, "%s", path);
    return access(dirname(copy), W_OK | X_OK) == 0 ? 0 : errno;
}

bool plot_check_path(struct cli *cli, const char *path)
{
    if (strcmp(path, "-") == 0)
        return fail_usage(cli, "--plot needs a file, since stdout carries the figures");
    int error = why_unwritable(path);
    return !error || fail(cli, "cannot write %s: %s", path, strerror(error));
}

int plot_save(const char *path, const struct bench *bench, const struct bench_sweep *sweep)
{
    FILE *svg = fopen(path, "we");
    if (!svg)
        return errno;
    draw(svg, bench, sweep);
    bool written = !ferror(svg);
    return fclose(svg) != 0 ? errno : written ? 0 : EIO;
}
