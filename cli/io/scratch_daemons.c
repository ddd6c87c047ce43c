#include "cli/io/scratch_daemons.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/io/report.h"

#define START_POLL_MS 20
#define START_TIMEOUT_MS 120000

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/* The janitor cleans up when this pipe closes. Global, since a signal handler uses them. */
static volatile sig_atomic_t janitor_fd = -1, janitor_pid;

static void dismiss_janitor(void)
{
    if (janitor_fd >= 0)
        close(janitor_fd);
    janitor_fd = -1;
    while (janitor_pid > 0 && waitpid(janitor_pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    janitor_pid = 0;
}

static void clean_up_and_die(int signal_number)
{
    dismiss_janitor();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void handle_fatal_signals(void (*handler)(int))
{
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++)
        if (signal(fatal_signals[i], handler) == SIG_IGN)
            signal(fatal_signals[i], SIG_IGN);
}

/* Looks for isokexd near this program, as installed or as built. Otherwise execvp searches PATH. */
static void find_daemon(char path[PATH_MAX])
{
    static const char *const places[] = {"isokexd", "../daemon/isokexd", "../sbin/isokexd"};
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0) {
        const char *folder = dirname(self);
        for (size_t i = 0; i < sizeof places / sizeof *places; i++)
            if (snprintf(path, PATH_MAX, "%s/%s", folder, places[i]) < PATH_MAX &&
                access(path, X_OK) == 0)
                return;
    }
    snprintf(path, PATH_MAX, "isokexd");
}

static void path_in(char path[PATH_MAX], const struct scratch_daemons *set, size_t index,
                    const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/%s%s", set->folder, set->daemons[index].name, suffix);
}

static _Noreturn void become_daemon(const struct cli *cli, const struct scratch_daemons *set,
                                    size_t index, int life_fd)
{
    char program[PATH_MAX], state[PATH_MAX], log[PATH_MAX];
    find_daemon(program);
    path_in(state, set, index, "");
    path_in(log, set, index, ".log");
    const char *const flags[][2] = {
        {"--config", "/dev/null"},
        {"--state", state},
        {"--socket", set->daemons[index].socket_path},
        {"--name", set->daemons[index].name},
        {"--log-level", "error"},
        {"--suite", set->suite},
        {"--listen", set->linked ? "127.0.0.1:0" : NULL},
        {"--key-space", cli->args.text[OPT_KEY_SPACE]},
        {"--workers", cli->args.text[OPT_WORKERS]},
        {"--backend", cli->args.text[OPT_BACKEND]},
    };
    /* Insecure suites are allowed: these keys protect nothing, and the command prints a warning. */
    const char *argv[3 + sizeof flags / sizeof **flags] = {program, "--allow-insecure"};
    for (size_t i = 0, count = 2; i < sizeof flags / sizeof *flags; i++) {
        if (flags[i][1]) {
            argv[count++] = flags[i][0];
            argv[count++] = flags[i][1];
        }
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    unsetenv("NOTIFY_SOCKET");
    int log_fd = open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log_fd >= 0 && dup2(log_fd, STDERR_FILENO) >= 0 && dup2(life_fd, STDOUT_FILENO) >= 0)
        execvp(program, (char **)argv);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", program, strerror(errno));
    _exit(127);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void remove_folder(const char *folder)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void become_janitor(const struct cli *cli, const struct scratch_daemons *set,
                                     int parent_fd, const int life_fds[])
{
    pid_t daemons[MAX_SCRATCH_DAEMONS] = {0};
    setsid(); /* So that a signal to the command's process group does not reach it. */
    for (size_t i = 0; i < set->count; i++) {
        daemons[i] = fork();
        if (daemons[i] == 0)
            become_daemon(cli, set, i, life_fds[i]);
        close(life_fds[i]);
    }
    handle_fatal_signals(SIG_IGN);
    char byte;
    while (read(parent_fd, &byte, 1) < 0 && errno == EINTR)
        continue;
    /* SIGKILL, since they have nothing to save, and SIGTERM would wait for their running jobs. */
    for (size_t i = 0; i < set->count; i++)
        if (daemons[i] > 0 && kill(daemons[i], SIGKILL) == 0)
            waitpid(daemons[i], NULL, 0);
    remove_folder(set->folder);
    _exit(0);
}

static bool make_folder(struct scratch_daemons *set)
{
    /* A socket's path has at most 107 bytes, so a long $TMPDIR is passed over. */
    const char *parents[] = {getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < sizeof parents / sizeof *parents; i++)
        if (parents[i] && parents[i][0] &&
            (size_t)snprintf(set->folder, sizeof set->folder, "%s/isokex-XXXXXX", parents[i]) <
                sizeof set->folder &&
            mkdtemp(set->folder))
            return true;
    return false;
}

/* Returns 0 or an errno. */
static int launch(const struct cli *cli, struct scratch_daemons *set)
{
    int ends[MAX_SCRATCH_DAEMONS + 1][2], life_fds[MAX_SCRATCH_DAEMONS] = {0};
    for (size_t i = 0; i <= MAX_SCRATCH_DAEMONS; i++)
        if (pipe2(ends[i], O_CLOEXEC) != 0)
            return errno;
    if (!make_folder(set))
        return errno;
    for (size_t i = 0; i < MAX_SCRATCH_DAEMONS; i++) {
        struct scratch_daemon *daemon = &set->daemons[i];
        const char *name = daemon->name = (i == 0) != set->is_far ? "alice" : "bob";
        snprintf(daemon->socket_path, sizeof daemon->socket_path, "%s/%s.sock", set->folder, name);
        daemon->life_fd = ends[i][0];
        life_fds[i] = ends[i][1];
    }
    const int *janitor_ends = ends[MAX_SCRATCH_DAEMONS];
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0) {
        close(janitor_ends[1]);
        become_janitor(cli, set, janitor_ends[0], life_fds);
    }
    int error = pid < 0 ? errno : 0;
    if (error)
        remove_folder(set->folder);
    janitor_pid = pid;
    janitor_fd = janitor_ends[1];
    handle_fatal_signals(clean_up_and_die);
    for (size_t i = 0; i < MAX_SCRATCH_DAEMONS; i++)
        close(life_fds[i]);
    close(janitor_ends[0]);
    return error;
}

static bool fail_with_log(struct cli *cli, const struct scratch_daemons *set, size_t index)
{
    char path[PATH_MAX], line[512] = "it left no log";
    path_in(path, set, index, ".log");
    FILE *log = fopen(path, "re");
    if (log) {
        while (fgets(line, sizeof line, log))
            line[strcspn(line, "\n")] = '\0';
        fclose(log);
    }
    return fail(cli, "a private daemon did not start: %s", line);
}

static bool await_daemon(struct cli *cli, struct scratch_daemons *set, size_t index)
{
    struct scratch_daemon *daemon = &set->daemons[index];
    daemon->client = cli_open(cli, daemon->socket_path);
    for (int waited = 0; waited < START_TIMEOUT_MS; waited += START_POLL_MS) {
        if (exit_status_of(cli_try(cli, isokex_status(daemon->client))) != EXIT_NO_DAEMON)
            return cli_await(cli, cli->call);
        if (poll(&(struct pollfd){daemon->life_fd, 0, 0}, 1, START_POLL_MS) > 0)
            break;
    }
    return fail_with_log(cli, set, index);
}

/* Gives the card of `known`, with the address that it listens on, to the other daemon. */
static bool introduce(struct cli *cli, isokex *known, isokex *other)
{
    return cli_await(cli, isokex_status(known)) &&
           cli_await(cli, isokex_card(known, NULL, isokex_result_daemon(cli->call)->listen)) &&
           cli_await(cli,
                     isokex_peer_add(other, isokex_result_identity(cli->call, 0)->card, NULL, 0));
}

bool scratch_daemons_start(struct cli *cli, struct scratch_daemons *set)
{
    int error = launch(cli, set);
    if (error)
        return fail(cli, "cannot start private daemons in a temporary folder: %s", strerror(error));
    for (size_t i = 0; i < set->count; i++)
        if (!await_daemon(cli, set, i))
            return false;
    isokex *first = set->daemons[0].client, *second = set->daemons[1].client;
    return set->count == 1 || (introduce(cli, first, second) && introduce(cli, second, first));
}

void scratch_daemons_stop(struct scratch_daemons *set)
{
    for (size_t i = 0; i < MAX_SCRATCH_DAEMONS && set->daemons[i].name; i++) {
        isokex_close(set->daemons[i].client);
        close(set->daemons[i].life_fd);
    }
    dismiss_janitor();
}
