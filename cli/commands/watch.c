/* watch and wg: follow a rotating key, and hand each one to a sink, which is the --exec command,
 * the --out file or a WireGuard peer.
 *
 * When a key expires or is revoked, a command or WireGuard gets a random key and not an empty one.
 * A sink that installs whatever it is given then blocks traffic, instead of running without a key.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/key_report.h"
#include "cli/commands/wireguard.h"
#include "cli/io/blob.h"
#include "cli/io/report.h"
#include "cli/io/write_file.h"
#include "common/clock.h"

#define KEY_SIZE 32
#define SINK_TIMEOUT_MS 30000
#define WG_CHECK_MS 1000
#define FIRST_RETRY_MS 100
#define LONGEST_RETRY_MS 5000
#define TRIES_AT_EXIT 4
#define HINT_AFTER_NS UINT64_C(3000000000)

struct watch_command {
    struct cli *cli;
    const char *peer;
    struct wireguard *wg; /* NULL unless the command is wg. */

    /* What the sink should hold. */
    enum isokex_event_kind event;
    uint8_t key[KEY_SIZE];
    char epoch[2 * 16 + 1];

    uint64_t update_at_ns; /* When to try or check the sink again; 0 for never. */
    uint64_t retry_delay_ms;
    uint64_t changed_at_ns;     /* When this key or event arrived. */
    char problem[PROBLEM_SIZE]; /* Empty while the sink holds the key. */
    uint64_t keys_seen;
    bool daemon_absent;
    uint64_t hint_at_ns; /* When to say why the first key may be late; 0 for never. */
};

static const char *event_name(enum isokex_event_kind kind)
{
    return kind == ISOKEX_EVENT_NEW ? "new" : kind == ISOKEX_EVENT_EXPIRED ? "expired" : "revoked";
}

static uint64_t sink_timeout_ms(const struct cli *cli)
{
    return cli->args.text[OPT_TIMEOUT] ? cli->args.number[OPT_TIMEOUT] : SINK_TIMEOUT_MS;
}

static struct child child_for(const struct cli *cli)
{
    return (struct child){
        .output_fd = cli->json ? STDERR_FILENO : STDOUT_FILENO,
        .error_fd = STDERR_FILENO,
        .timeout_ms = sink_timeout_ms(cli),
    };
}

static bool apply_exec(const struct watch_command *watcher, enum key_format format, char *problem)
{
    const char *argv[] = {"/bin/sh", "-c", watcher->cli->args.text[OPT_EXEC], NULL};
    struct blob input;
    if (setenv("ISOKEX_EVENT", event_name(watcher->event), 1) != 0 ||
        setenv("ISOKEX_EPOCH", watcher->epoch, 1) != 0 ||
        setenv("ISOKEX_PEER", watcher->peer, 1) != 0 ||
        !blob_encode(&input, (struct isokex_bytes){watcher->key, KEY_SIZE}, format)) {
        snprintf(problem, PROBLEM_SIZE, "out of memory");
        return false;
    }
    struct child child = child_for(watcher->cli);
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
    const char *cause = watcher->event == ISOKEX_EVENT_NEW
                            ? put_file(path, (struct isokex_bytes){watcher->key, KEY_SIZE}, format,
                                       sink_timeout_ms(watcher->cli))
                            : remove_file(path);
    if (cause)
        snprintf(problem, PROBLEM_SIZE, "cannot update the --out file: %s", cause);
    return !cause;
}

static bool apply(const struct watch_command *watcher, char *problem)
{
    const struct arguments *args = &watcher->cli->args;
    enum key_format format = (enum key_format)args->number[OPT_FORMAT];
    if (watcher->wg)
        return wireguard_keep(watcher->wg, watcher->key, problem);
    bool saved = !args->text[OPT_OUT] || apply_file(watcher, format, problem);
    /* The command may read the file, so it gets a new key only once that is saved. But it is told
     * that a key has ended even if the file could not be removed. */
    if (!args->text[OPT_EXEC] || (!saved && watcher->event == ISOKEX_EVENT_NEW))
        return saved;
    char exec_problem[PROBLEM_SIZE];
    return apply_exec(watcher, format, saved ? problem : exec_problem) && saved;
}

static void update_sink(struct watch_command *watcher)
{
    char problem[PROBLEM_SIZE];
    if (apply(watcher, problem)) {
        if (watcher->problem[0])
            notice("the key for %s is applied again", watcher->peer);
        isokex_watch_report(watcher->cli->call, NULL);
        watcher->problem[0] = '\0';
        watcher->retry_delay_ms = 0;
        watcher->update_at_ns = watcher->wg ? clock_now_ns() + WG_CHECK_MS * UINT64_C(1000000) : 0;
        return;
    }
    if (strcmp(problem, watcher->problem) != 0) {
        notice("cannot apply the key for %s: %s; retrying", watcher->peer, problem);
        isokex_watch_report(watcher->cli->call, problem);
        memcpy(watcher->problem, problem, sizeof problem);
    }
    uint64_t delay = watcher->retry_delay_ms ? 2 * watcher->retry_delay_ms : FIRST_RETRY_MS;
    uint64_t longest = watcher->wg ? WG_CHECK_MS : LONGEST_RETRY_MS;
    watcher->retry_delay_ms = delay < longest ? delay : longest;
    watcher->update_at_ns = clock_now_ns() + watcher->retry_delay_ms * 1000000;
}

static void set_key(struct watch_command *watcher, enum isokex_event_kind event, const uint8_t *key)
{
    watcher->event = event;
    if (key)
        memcpy(watcher->key, key, KEY_SIZE);
    else
        randombytes_buf(watcher->key, KEY_SIZE);
    watcher->retry_delay_ms = 0;
    watcher->changed_at_ns = clock_now_ns();
    update_sink(watcher);
}

static void print_key(const struct cli *cli, struct isokex_bytes secret)
{
    struct blob text;
    if (!blob_encode(&text, secret, (enum key_format)cli->args.number[OPT_FORMAT]))
        return;
    fputc(' ', cli->stream);
    fwrite(text.bytes, 1, text.size - 1, cli->stream);
    blob_free(&text);
}

static void report_event(const struct watch_command *watcher, const struct isokex_event *event,
                         const struct isokex_key *key)
{
    struct cli *cli = watcher->cli;
    if (cli->json) {
        report_open(cli, NULL);
        report_text(cli, "event", event_name(event->kind));
        report_text(cli, "epoch", watcher->epoch);
        if (key && !watcher->wg)
            report_secret(cli, "key", key->secret);
        report_text(cli, "peer", watcher->peer);
        if (key)
            report_key_properties(cli, key);
        report_close(cli);
    } else {
        fprintf(cli->stream, "%s %s", event_name(event->kind), watcher->epoch);
        if (key && !watcher->wg && !cli->args.text[OPT_EXEC] && !cli->args.text[OPT_OUT])
            print_key(cli, key->secret);
        fputc('\n', cli->stream);
    }
    fflush(cli->stream);
}

static void take_event(struct watch_command *watcher, const isokex_call *call)
{
    const struct isokex_event *event = isokex_result_event(call);
    const struct isokex_key *key = isokex_result_key(call);
    watcher->epoch[0] = '\0';
    if (2 * event->epoch.size + 1 == sizeof watcher->epoch)
        sodium_bin2hex(watcher->epoch, sizeof watcher->epoch, event->epoch.data, event->epoch.size);
    if (key) {
        warn_if_insecure(watcher->cli, key->insecure, key->suite);
        watcher->keys_seen++;
        watcher->hint_at_ns = 0;
    }
    if (watcher->wg && event->kind == ISOKEX_EVENT_REVOKED)
        watcher->wg->to_end = END_ALL_SESSIONS;
    set_key(watcher, event->kind, key ? key->secret.data : NULL);
    report_event(watcher, event, key);
}

static bool is_due(uint64_t at_ns)
{
    return at_ns && clock_now_ns() >= at_ns;
}

static void mention_delays(struct watch_command *watcher)
{
    const char *trouble = isokex_trouble(watcher->cli->client);
    if (trouble && !watcher->daemon_absent)
        notice("waiting for the daemon: %s", trouble);
    if (!trouble && watcher->daemon_absent)
        notice("connected to the daemon");
    watcher->daemon_absent = trouble;
    if (trouble && watcher->hint_at_ns)
        watcher->hint_at_ns = clock_now_ns() + HINT_AFTER_NS;
    if (is_due(watcher->hint_at_ns)) {
        const char *service = watcher->cli->args.text[OPT_SERVICE];
        service = service ? service : "default";
        notice("no key yet: %s must watch this host too, with the service \"%s\"; to check the "
               "link, run: isokex ping %s --service %s",
               watcher->peer, service, watcher->peer, service);
        watcher->hint_at_ns = 0;
    }
}

/* Shortens a timeout for poll() so that it ends by at_ns, unless that is 0. */
static int wake_by(int timeout_ms, uint64_t at_ns)
{
    if (!at_ns)
        return timeout_ms;
    uint64_t now = clock_now_ns();
    int left_ms = now < at_ns ? (int)((at_ns - now) / 1000000) + 1 : 0;
    return timeout_ms < 0 || left_ms < timeout_ms ? left_ms : timeout_ms;
}

/* Returns false if a signal asks us to stop, or if printing is our only work and nobody reads. */
static bool sleep_until_work(const struct watch_command *watcher, int signal_fd)
{
    isokex *client = watcher->cli->client;
    const char *const *text = watcher->cli->args.text;
    bool to_file = text[OPT_OUT] && strcmp(text[OPT_OUT], "-") != 0;
    bool has_sink = watcher->wg || text[OPT_EXEC] || to_file;
    struct pollfd fds[] = {{signal_fd, POLLIN, 0},
                           {has_sink ? -1 : STDOUT_FILENO, 0, 0},
                           {isokex_fd(client), isokex_events(client), 0}};
    int timeout_ms = wake_by(isokex_timeout(client), watcher->update_at_ns);
    poll(fds, 3, wake_by(timeout_ms, watcher->hint_at_ns));
    return !fds[0].revents && !fds[1].revents;
}

static bool follow(struct watch_command *watcher, int signal_fd)
{
    struct cli *cli = watcher->cli;
    uint64_t count = cli->args.number[OPT_COUNT];
    watcher->hint_at_ns = clock_now_ns() + HINT_AFTER_NS;
    while (sleep_until_work(watcher, signal_fd)) {
        isokex_process(cli->client);
        mention_delays(watcher);
        if (isokex_next(cli->client)) {
            if (isokex_result(cli->call) == ISOKEX_OK) {
                take_event(watcher, cli->call);
            } else if (watcher->event == ISOKEX_EVENT_REVOKED) {
                notice("%s", isokex_error(cli->call));
                return false;
            } else {
                return fail_call(cli, cli->call);
            }
        } else if (is_due(watcher->update_at_ns)) {
            update_sink(watcher);
        }
        /* wg goes on rotating keys even if nobody reads its output. */
        if ((count && watcher->keys_seen >= count) || (!watcher->wg && ferror(stdout)))
            break;
    }
    return true;
}

/* Retries the last change a few times before the exit, since nothing will retry it afterwards. */
static bool settle(struct watch_command *watcher)
{
    uint64_t deadline_ns = watcher->changed_at_ns + sink_timeout_ms(watcher->cli) * 1000000;
    for (int tries = 1; watcher->problem[0] && tries < TRIES_AT_EXIT && !is_due(deadline_ns);
         tries++) {
        poll(NULL, 0, FIRST_RETRY_MS * tries);
        update_sink(watcher);
    }
    if (watcher->problem[0])
        notice("giving up, and the last key may still be in use: %s", watcher->problem);
    return !watcher->problem[0];
}

static bool run_watcher(struct watch_command *watcher)
{
    struct cli *cli = watcher->cli;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    int signal_fd = signalfd(-1, &stop, SFD_CLOEXEC);
    if (signal_fd < 0)
        return fail(cli, "cannot wait for signals: %s", strerror(errno));

    isokex_free(cli->call);
    cli->call = isokex_watch(cli->client, watcher->peer, &cli->options);
    if (watcher->wg)
        set_key(watcher, ISOKEX_EVENT_EXPIRED, NULL);
    bool ok = cli->call ? follow(watcher, signal_fd) : fail_call(cli, NULL);
    if (watcher->wg && watcher->event == ISOKEX_EVENT_NEW)
        set_key(watcher, ISOKEX_EVENT_EXPIRED, NULL);
    ok = settle(watcher) && ok;
    sodium_memzero(watcher->key, sizeof watcher->key);
    close(signal_fd);
    return ok;
}

bool run_watch(struct cli *cli)
{
    return (!cli->args.text[OPT_WAIT] || cli_await(cli, isokex_noop(cli->client))) &&
           run_watcher(&(struct watch_command){.cli = cli, .peer = cli->args.operands[0]});
}

bool run_wg(struct cli *cli)
{
    struct wireguard wg;
    if (!wireguard_init(&wg, cli->args.operands[0], cli->args.text[OPT_WG_PEER], child_for(cli)))
        return fail_usage(cli, "--wg-peer needs a public key as `wg show` prints it: 44 characters "
                               "of base64");
    bool ok =
        run_watcher(&(struct watch_command){.cli = cli, .peer = cli->args.operands[1], .wg = &wg});
    sodium_memzero(&wg, sizeof wg);
    return ok;
}
