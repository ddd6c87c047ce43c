#include "cli/io/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

/* Returns 0 or an errno. */
static int spawn(pid_t *pid, const struct child *child, int input_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, ignored;
    sigemptyset(&none);
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    int error = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, child->output_fd, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, child->error_fd, STDERR_FILENO);
    if (!error)
        error =
            posix_spawnp(pid, child->argv[0], &actions, &attributes, (char **)child->argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The input fits the pipe's buffer, so a child that never reads cannot block us. */
int pipe_holding(struct isokex_bytes input, int flags)
{
    int ends[2];
    if (pipe2(ends, flags) != 0)
        return -1;
    bool written = input.size == 0 || write(ends[1], input.data, input.size) >= 0;
    close(ends[1]);
    if (!written)
        close(ends[0]);
    return written ? ends[0] : -1;
}

/* Returns 0 or an errno. */
static int start(pid_t *pid, const struct child *child)
{
    int input_fd = pipe_holding(child->input, O_CLOEXEC);
    if (input_fd < 0)
        return errno;
    int error = spawn(pid, child, input_fd);
    close(input_fd);
    return error;
}

static bool reap(int *status, pid_t pid, uint64_t timeout_ms)
{
    sigset_t exited;
    sigemptyset(&exited);
    sigaddset(&exited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &exited, NULL);
    uint64_t deadline = clock_now_ns() + timeout_ms * 1000000;
    while (waitpid(pid, status, WNOHANG) == 0) {
        uint64_t now = clock_now_ns();
        if (now >= deadline) {
            kill(-pid, SIGKILL);
            waitpid(pid, status, 0);
            return false;
        }
        struct timespec left = timespec_of(deadline - now);
        sigtimedwait(&exited, NULL, &left);
    }
    return true;
}

bool child_run(const struct child *child, char problem[PROBLEM_SIZE])
{
    pid_t pid = 0;
    int status = -1, error = start(&pid, child);
    if (error)
        snprintf(problem, PROBLEM_SIZE, "cannot run %s: %s", child->argv[0], strerror(error));
    else if (!reap(&status, pid, child->timeout_ms))
        snprintf(problem, PROBLEM_SIZE, "%s timed out", child->label);
    else if (WIFSIGNALED(status))
        snprintf(problem, PROBLEM_SIZE, "%s was killed by signal %d", child->label,
                 WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        snprintf(problem, PROBLEM_SIZE, "%s exited with %d", child->label, WEXITSTATUS(status));
    else
        return true;
    return false;
}
