/* What the load tester prints: lines of text, JSON or CSV. */
#ifndef ISOKEX_CLI_BENCH_RESULTS_H
#define ISOKEX_CLI_BENCH_RESULTS_H

#include "cli/bench/bench.h"

/* Each returns false if an operation failed, or two keys differed. */
bool results_report_run(const struct bench *bench, const struct bench_run *run);
bool results_report_sweep(const struct bench *bench, const struct bench_sweep *sweep);

#endif
