/* A sweep's latency against its load, as an SVG file that needs nothing else. */
#ifndef ISOKEX_CLI_BENCH_PLOT_H
#define ISOKEX_CLI_BENCH_PLOT_H

#include "cli/bench/bench.h"

/* Checks that the file can be written, without touching it, so that no sweep is run in vain. */
bool plot_check_path(struct cli *cli, const char *path);

/* Returns 0 or an errno. */
int plot_save(const char *path, const struct bench *bench, const struct bench_sweep *sweep);

#endif
