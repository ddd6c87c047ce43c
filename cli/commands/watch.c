/* watch: prints each rotating key, or hands it to the --exec command and the --out file. */
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/rotating_key.h"
#include "cli/io/blob.h"
#include "cli/io/report.h"
#include "cli/io/write_file.h"
#include "common/clock.h"

#define LONGEST_RETRY_MS 5000

struct watch_command {
    struct cli *cli;
    struct rotating_key key;
    struct sink_timer timer;
    char problem[PROBLEM_SIZE]; /* Empty while the sink holds the key. */
    uint64_t keys_seen;
    bool daemon_absent;
};

static struct isokex_bytes secret_of(const struct watch_command *watcher)
{
    return (struct isokex_bytes){watcher->key.secret, ROTATING_KEY_SIZE};
}

static bool apply_exec(const struct watch_command *watcher, enum key_format format, char *problem)
{
    const char *argv[] = {"/bin/sh", "-c", watcher->cli->args.text[OPT_EXEC], NULL};
    struct blob input;
    if (setenv("ISOKEX_EVENT", event_name(watcher->key.event), 1) != 0 ||
        setenv("ISOKEX_EPOCH", watcher->key.epoch, 1) != 0 ||
        setenv("ISOKEX_PEER", watcher->key.peer, 1) != 0 ||
        !blob_encode(&input, secret_of(watcher), format)) {
        snprintf(problem, PROBLEM_SIZE, "out of memory");
        return false;
    }
    struct child child = sink_runner(watcher->cli);
    child.label = "the --exec command";
    child.argv = argv;
    child.input = blob_view(&input);
    bool done = child_run(&child, problem);
    blob_free(&input);
    return done;
}

static bool apply_file(const struct watch_command *watcher, enum key_format format, char *problem)
{
    const char *path = watcher->cli->args.text[OPT_OUT];
    const char *cause =
        watcher->key.event == ISOKEX_EVENT_NEW
            ? put_file(path, secret_of(watcher), format, sink_runner(watcher->cli).timeout_ms)
            : remove_file(path);
    if (cause)
        snprintf(problem, PROBLEM_SIZE, "cannot update the --out file: %s", cause);
    return !cause;
}

static bool apply(const struct watch_command *watcher, char *problem)
{
    const struct arguments *args = &watcher->cli->args;
    enum key_format format = (enum key_format)args->number[OPT_FORMAT];
    bool saved = !args->text[OPT_OUT] || apply_file(watcher, format, problem);
    /* The command may read the file, so it gets a new key only once that is saved. But it is told
     * that a key has ended even if the file could not be removed. */
    if (!args->text[OPT_EXEC] || (!saved && watcher->key.event == ISOKEX_EVENT_NEW))
        return saved;
    char exec_problem[PROBLEM_SIZE];
    return apply_exec(watcher, format, saved ? problem : exec_problem) && saved;
}

static void update_sink(void *sink)
{
    struct watch_command *watcher = sink;
    char problem[PROBLEM_SIZE] = "";
    bool done = apply(watcher, problem);
    if (strcmp(problem, watcher->problem) != 0) {
        sink_mention_problem(watcher->key.peer, problem);
        isokex_watch_report(watcher->cli->call, done ? NULL : problem);
        memcpy(watcher->problem, problem, sizeof problem);
    }
    if (done)
        watcher->timer.due_ms = NEVER;
    else
        sink_retry_later(&watcher->timer, LONGEST_RETRY_MS);
}

static void take_event(struct watch_command *watcher)
{
    struct cli *cli = watcher->cli;
    bool has_sink = cli->args.text[OPT_EXEC] || cli->args.text[OPT_OUT];
    rotating_key_take(cli, &watcher->key, cli->call);
    watcher->keys_seen += watcher->key.event == ISOKEX_EVENT_NEW;
    watcher->timer = (struct sink_timer){.changed_at_ms = clock_now_ms()};
    update_sink(watcher);
    rotating_key_report(cli, &watcher->key, cli->call, cli->json || !has_sink);
}

/* Any signal stops it. So does the loss of its reader, if printing is its only work. */
static bool follow(struct watch_command *watcher, int signal_fd)
{
    struct cli *cli = watcher->cli;
    const char *const *text = cli->args.text;
    bool to_file = text[OPT_OUT] && strcmp(text[OPT_OUT], "-") != 0;
    int output_fd = text[OPT_EXEC] || to_file ? -1 : STDOUT_FILENO;
    uint64_t count = cli->args.number[OPT_COUNT];
    while (!sleep_until_work(cli, signal_fd, output_fd,
                             earlier(watcher->timer.due_ms, watcher->key.hint_at_ms))) {
        isokex_process(cli->client);
        mention_absent_daemon(cli, &watcher->daemon_absent);
        mention_late_key(cli, &watcher->key);
        if (isokex_next(cli->client)) {
            if (isokex_result(cli->call) != ISOKEX_OK)
                return rotating_key_fail(cli, &watcher->key, cli->call);
            take_event(watcher);
        } else if (clock_now_ms() >= watcher->timer.due_ms) {
            update_sink(watcher);
        }
        if ((count && watcher->keys_seen >= count) || ferror(stdout))
            break;
    }
    return true;
}

bool run_watch(struct cli *cli)
{
    int signal_fd;
    if ((cli->args.text[OPT_WAIT] && !cli_await(cli, isokex_noop(cli->client))) ||
        !catch_signals(cli, &signal_fd))
        return false;
    struct watch_command watcher = {.cli = cli, .timer.due_ms = NEVER};
    rotating_key_init(&watcher.key, cli->args.operands[0]);
    isokex_free(cli->call);
    cli->call = isokex_watch(cli->client, watcher.key.peer, &cli->options);
    bool ok = cli->call ? follow(&watcher, signal_fd) : fail_call(cli, NULL);
    ok = sink_settle(cli, &watcher.timer, watcher.problem, update_sink, &watcher) && ok;
    sodium_memzero(&watcher.key, sizeof watcher.key);
    close(signal_fd);
    return ok;
}
