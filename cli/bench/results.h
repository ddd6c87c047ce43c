/* What the load tester prints: lines of text or JSON. */
#ifndef ISOKEX_CLI_BENCH_RESULTS_H
#define ISOKEX_CLI_BENCH_RESULTS_H

#include "cli/bench/bench.h"

/* Prints one run. False if any of its operations failed. */
bool results_report_run(const struct bench *bench, const struct bench_run *run);

#endif
