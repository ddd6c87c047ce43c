#include "cli/commands/rotating_key.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/commands/key_report.h"
#include "cli/io/blob.h"
#include "cli/io/report.h"
#include "common/clock.h"

#define SINK_TIMEOUT_MS 30000
#define FIRST_RETRY_MS 100
#define TRIES_AT_EXIT 4
#define HINT_AFTER_MS 3000

const char *event_name(enum isokex_event_kind kind)
{
    return kind == ISOKEX_EVENT_NEW ? "new" : kind == ISOKEX_EVENT_EXPIRED ? "expired" : "revoked";
}

void rotating_key_init(struct rotating_key *key, const char *peer)
{
    *key = (struct rotating_key){.peer = peer, .hint_at_ms = clock_now_ms() + HINT_AFTER_MS};
    rotating_key_expire(key);
}

void rotating_key_expire(struct rotating_key *key)
{
    key->event = ISOKEX_EVENT_EXPIRED;
    randombytes_buf(key->secret, sizeof key->secret);
}

void rotating_key_take(struct cli *cli, struct rotating_key *key, const isokex_call *watch)
{
    const struct isokex_event *event = isokex_result_event(watch);
    const struct isokex_key *shared = isokex_result_key(watch);
    key->epoch[0] = '\0';
    if (2 * event->epoch.size + 1 == sizeof key->epoch)
        sodium_bin2hex(key->epoch, sizeof key->epoch, event->epoch.data, event->epoch.size);
    if (shared) {
        warn_if_insecure(cli, shared->insecure, shared->suite);
        memcpy(key->secret, shared->secret.data, sizeof key->secret);
        key->hint_at_ms = NEVER;
    } else {
        rotating_key_expire(key);
    }
    key->event = event->kind;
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

void rotating_key_report(struct cli *cli, const struct rotating_key *key, const isokex_call *watch,
                         bool show)
{
    const struct isokex_key *shared = isokex_result_key(watch);
    if (cli->json) {
        report_open(cli, NULL);
        report_text(cli, "event", event_name(key->event));
        report_text(cli, "epoch", key->epoch);
        if (shared && show)
            report_secret(cli, "key", shared->secret);
        report_text(cli, "peer", key->peer);
        if (shared)
            report_key_properties(cli, shared);
        report_close(cli);
    } else {
        fprintf(cli->stream, "%s %s", event_name(key->event), key->epoch);
        if (shared && show)
            print_key(cli, shared->secret);
        fputc('\n', cli->stream);
    }
    fflush(cli->stream);
}

bool rotating_key_fail(struct cli *cli, const struct rotating_key *key, const isokex_call *watch)
{
    if (key->event != ISOKEX_EVENT_REVOKED)
        return fail_call(cli, watch);
    notice("%s", isokex_error(watch));
    return false;
}

void mention_absent_daemon(const struct cli *cli, bool *was_absent)
{
    const char *trouble = isokex_trouble(cli->client);
    if (trouble && !*was_absent)
        notice("waiting for the daemon: %s", trouble);
    if (!trouble && *was_absent)
        notice("connected to the daemon");
    *was_absent = trouble;
}

void mention_late_key(const struct cli *cli, struct rotating_key *key)
{
    uint64_t now = clock_now_ms();
    if (isokex_trouble(cli->client) && key->hint_at_ms != NEVER)
        key->hint_at_ms = now + HINT_AFTER_MS;
    if (now < key->hint_at_ms)
        return;
    const char *service = cli->args.text[OPT_SERVICE] ? cli->args.text[OPT_SERVICE] : "default";
    notice("no key yet: %s must watch this host too, with the service \"%s\"; to check the link, "
           "run: isokex ping %s --service %s",
           key->peer, service, key->peer, service);
    key->hint_at_ms = NEVER;
}

bool catch_signals(struct cli *cli, int *signal_fd)
{
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    sigaddset(&caught, SIGHUP);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    *signal_fd = signalfd(-1, &caught, SFD_CLOEXEC);
    return *signal_fd >= 0 || fail(cli, "cannot wait for signals: %s", strerror(errno));
}

int sleep_until_work(const struct cli *cli, int signal_fd, int output_fd, uint64_t deadline_ms)
{
    struct pollfd fds[] = {{signal_fd, POLLIN, 0},
                           {output_fd, 0, 0},
                           {isokex_fd(cli->client), isokex_events(cli->client), 0}};
    int client_ms = isokex_timeout(cli->client);
    if (client_ms >= 0)
        deadline_ms = earlier(deadline_ms, clock_now_ms() + (uint64_t)client_ms);
    poll(fds, 3, poll_timeout(deadline_ms));

    struct signalfd_siginfo caught;
    if (fds[0].revents && read(signal_fd, &caught, sizeof caught) == sizeof caught)
        return (int)caught.ssi_signo;
    return fds[1].revents ? SIGPIPE : 0;
}

struct child sink_runner(const struct cli *cli)
{
    return (struct child){
        .output_fd = cli->json ? STDERR_FILENO : STDOUT_FILENO,
        .error_fd = STDERR_FILENO,
        .timeout_ms = cli->args.text[OPT_TIMEOUT] ? cli->args.number[OPT_TIMEOUT] : SINK_TIMEOUT_MS,
    };
}

void sink_mention_problem(const char *peer, const char *problem)
{
    if (problem[0])
        notice("cannot apply the key for %s: %s; retrying", peer, problem);
    else
        notice("the key for %s is applied again", peer);
}

void sink_retry_later(struct sink_timer *timer, uint64_t longest_ms)
{
    timer->retry_delay_ms = earlier(later(2 * timer->retry_delay_ms, FIRST_RETRY_MS), longest_ms);
    timer->due_ms = clock_now_ms() + timer->retry_delay_ms;
}

bool sink_settle(const struct cli *cli, const struct sink_timer *timer, const char *problem,
                 void (*update)(void *sink), void *sink)
{
    uint64_t deadline_ms = timer->changed_at_ms + sink_runner(cli).timeout_ms;
    for (int tries = 1; problem[0] && tries < TRIES_AT_EXIT && clock_now_ms() < deadline_ms;
         tries++) {
        poll(NULL, 0, FIRST_RETRY_MS * tries);
        update(sink);
    }
    if (problem[0])
        notice("giving up, and the last key may still be in use: %s", problem);
    return !problem[0];
}
