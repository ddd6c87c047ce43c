#include "cli/bench/serve.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/far_wire.h"
#include "cli/io/report.h"
#include "cli/io/tcp.h"
#include "common/clock.h"

#define MAX_TESTS 8
#define MAX_CALLERS 64
#define ACCEPT_PAUSE_MS 100

/* A connection that has not yet greeted. It costs a descriptor, and no process. */
struct bench_caller {
    int fd; /* -1 for a free place. */
    size_t greeting_read;
    uint64_t deadline_ms; /* 0 for a free place. */
    struct sockaddr_storage address;
};

struct bench_server {
    struct cli *cli;
    int listener, signal_fd;
    sigset_t signals;
    struct bench_caller callers[MAX_CALLERS];
    pid_t tests[MAX_TESTS]; /* 0 for a free place. */
};

static void hang_up(struct bench_caller *caller)
{
    if (caller->fd >= 0)
        close(caller->fd);
    *caller = (struct bench_caller){.fd = -1};
}

static void close_all(struct bench_server *server)
{
    for (size_t i = 0; i < MAX_CALLERS; i++)
        hang_up(&server->callers[i]);
    close(server->listener);
    close(server->signal_fd);
}

/* If every place is taken, the oldest caller loses theirs. So silent ones lock nobody out. */
static void accept_caller(struct bench_server *server)
{
    struct bench_caller caller = {.deadline_ms = clock_now_ms() + SERVE_OPENING_MS};
    struct bench_caller *place = server->callers;
    caller.fd = accept4(server->listener, (struct sockaddr *)&caller.address,
                        &(socklen_t){sizeof caller.address}, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (caller.fd < 0) {
        if (errno != EAGAIN && errno != ECONNABORTED)
            poll(NULL, 0, ACCEPT_PAUSE_MS);
        return;
    }
    for (size_t i = 1; i < MAX_CALLERS; i++)
        if (server->callers[i].deadline_ms < place->deadline_ms)
            place = &server->callers[i];
    hang_up(place);
    *place = caller;
}

static _Noreturn void become_test(struct bench_server *server, struct bench_caller caller,
                                  pid_t parent)
{
    close_all(server);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &server->signals, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == parent)
        serve_client(server->cli, caller.fd, address_text_of(&caller.address).text);
    _exit(0);
}

static void turn_away(int fd, const char *reason)
{
    struct far_wire wire;
    far_wire_open(&wire, fd, true);
    far_wire_queue_fields(&wire, FAR_GOODBYE, &reason, 1);
    far_wire_close(&wire);
}

static void start_test(struct bench_server *server, struct bench_caller *greeted)
{
    struct bench_caller caller = *greeted;
    *greeted = (struct bench_caller){.fd = -1};
    size_t place = 0;
    while (place < MAX_TESTS && server->tests[place])
        place++;
    if (place == MAX_TESTS) {
        turn_away(caller.fd, "it is busy with as many tests as it runs at once");
        return;
    }
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become_test(server, caller, parent);
    if (pid < 0) {
        turn_away(caller.fd, "it cannot start a process");
        return;
    }
    server->tests[place] = pid;
    close(caller.fd);
}

static void read_greeting(struct bench_server *server, struct bench_caller *caller)
{
    char bytes[FAR_GREETING_BYTES];
    ssize_t size = recv(caller->fd, bytes, sizeof bytes - caller->greeting_read, 0);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0 || memcmp(bytes, &FAR_GREETING[caller->greeting_read], (size_t)size) != 0) {
        hang_up(caller);
        return;
    }
    caller->greeting_read += (size_t)size;
    if (caller->greeting_read == FAR_GREETING_BYTES)
        start_test(server, caller);
}

/* Returns false if one of them says to stop. */
static bool take_signals(struct bench_server *server)
{
    struct signalfd_siginfo info;
    while (read(server->signal_fd, &info, sizeof info) == sizeof info)
        if (info.ssi_signo != SIGCHLD)
            return false;
    for (size_t i = 0; i < MAX_TESTS; i++)
        if (server->tests[i] && waitpid(server->tests[i], NULL, WNOHANG) != 0)
            server->tests[i] = 0;
    return true;
}

static bool serve_once(struct bench_server *server)
{
    struct pollfd fds[2 + MAX_CALLERS] = {{server->signal_fd, POLLIN, 0},
                                          {server->listener, POLLIN, 0}};
    uint64_t deadline_ms = NEVER;
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        fds[2 + i] = (struct pollfd){server->callers[i].fd, POLLIN, 0};
        if (server->callers[i].fd >= 0)
            deadline_ms = earlier(deadline_ms, server->callers[i].deadline_ms);
    }
    poll(fds, 2 + MAX_CALLERS, poll_timeout(deadline_ms));
    if (fds[0].revents && !take_signals(server))
        return false;
    uint64_t now = clock_now_ms();
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        if (fds[2 + i].revents)
            read_greeting(server, &server->callers[i]);
        else if (server->callers[i].deadline_ms <= now)
            hang_up(&server->callers[i]);
    }
    if (fds[1].revents)
        accept_caller(server);
    return true;
}

bool bench_serve(struct cli *cli)
{
    struct bench_server server = {.cli = cli};
    if (!serve_check_daemon(cli) || !tcp_listen(cli, &server.listener, cli->args.text[OPT_SERVE]))
        return false;
    for (size_t i = 0; i < MAX_CALLERS; i++)
        server.callers[i].fd = -1;
    sigemptyset(&server.signals);
    sigaddset(&server.signals, SIGINT);
    sigaddset(&server.signals, SIGTERM);
    sigaddset(&server.signals, SIGCHLD);
    server.signal_fd = signalfd(-1, &server.signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (server.signal_fd < 0) {
        int error = errno;
        close(server.listener);
        return fail(cli, "cannot wait for signals: %s", strerror(error));
    }
    sigprocmask(SIG_BLOCK, &server.signals, NULL);
    tcp_announce(server.listener);
    while (serve_once(&server))
        continue;
    close_all(&server);
    for (size_t i = 0; i < MAX_TESTS; i++)
        if (server.tests[i] && kill(server.tests[i], SIGTERM) == 0)
            waitpid(server.tests[i], NULL, 0);
    return true;
}
