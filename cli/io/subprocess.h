/* Running a program that is given a key. */
#ifndef ISOKEX_CLI_IO_SUBPROCESS_H
#define ISOKEX_CLI_IO_SUBPROCESS_H

#include <isokex.h>

#define PROBLEM_SIZE 200

struct child {
    const char *label; /* Names it in `problem`, which other users can read in `isokex health`. */
    const char *const *argv;
    struct isokex_bytes input; /* Less than PIPE_BUF. */
    int output_fd, error_fd;
    uint64_t timeout_ms;
};

/* Runs it to its end, or kills its process group at the timeout. True if it exited with 0.
 * Otherwise `problem` says what happened. */
bool child_run(const struct child *child, char problem[PROBLEM_SIZE]);

/* The reading end of a pipe that holds the input, or -1 with errno. The input is less than
 * PIPE_BUF. Unless `flags` is O_CLOEXEC, children inherit the pipe. */
int pipe_holding(struct isokex_bytes input, int flags);

#endif
