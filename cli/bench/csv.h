/* Runs as comma-separated values. */
#ifndef ISOKEX_CLI_BENCH_CSV_H
#define ISOKEX_CLI_BENCH_CSV_H

#include "cli/bench/bench.h"

/* Prints a heading, which is the same for every test, and a row for each run. A cell is empty where
 * its figure is unknown or does not apply. Needs count > 0. */
void csv_print(const struct bench *bench, const struct bench_run *runs, size_t count);

#endif
