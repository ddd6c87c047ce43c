/* wg: keeps a rotating key in each of a list of WireGuard peers. The list is the lines of --peers,
 * or else the one peer on the command line. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/spokes.h"
#include "cli/io/report.h"
#include "common/clock.h"

#define CHECK_EVERY_MS 1000

/* An update reads every peer, so a hub with more spokes gathers changes for longer: for a
 * millisecond for each spoke after the first, up to this. */
#define LONGEST_GATHERING_MS 250

struct hub {
    struct cli *cli;
    const char *path; /* Of --peers, or NULL. */
    struct wg_tool tool;
    struct list spokes;
    bool daemon_absent;

    struct sink_timer timer;
    bool changed; /* A spoke has a change that no update has tried to make. */
    uint64_t gather_until_ms;
    char problem[PROBLEM_SIZE]; /* Why an old key may still be in use, or empty. */

    /* The buffer of cli->stream. An event's report waits here until WireGuard has its key. */
    char *reports;
    size_t reports_size;
};

static void note_change(struct hub *hub)
{
    hub->changed = true;
    hub->timer.changed_at_ms = clock_now_ms();
    hub->timer.due_ms = earlier(hub->timer.due_ms, hub->gather_until_ms);
}

/* A failure to write is ignored here: wg goes on rotating keys even if nobody reads its output. */
static void print_reports(struct hub *hub)
{
    fflush(hub->cli->stream);
    fwrite(hub->reports, 1, hub->reports_size, stdout);
    fflush(stdout);
    rewind(hub->cli->stream);
}

/* Brings the interface in line with the spokes, and sets the time for the next check. */
static void update(void *sink)
{
    struct hub *hub = sink;
    wireguard_keep(&hub->tool, &hub->spokes);
    spokes_sweep(&hub->spokes);
    if (spokes_log_problems(&hub->spokes))
        hub->timer.retry_delay_ms = 0;
    spokes_report_problems(&hub->spokes);
    print_reports(hub);

    uint64_t now = clock_now_ms(), count = 0;
    hub->problem[0] = '\0';
    for_each_spoke(spoke, &hub->spokes) {
        /* A line whose WireGuard peer is gone is no reason to hurry a hub, or to fail its exit. */
        if (spoke->peer.problem[0] && !(hub->path && spoke->peer.absent))
            memcpy(hub->problem, spoke->peer.problem, sizeof hub->problem);
        count++;
    }
    hub->changed = false;
    hub->gather_until_ms = now + earlier(count ? count - 1 : 0, LONGEST_GATHERING_MS);
    if (hub->problem[0])
        sink_retry_later(&hub->timer, CHECK_EVERY_MS);
    else
        hub->timer.due_ms = now + CHECK_EVERY_MS;
}

/* Whether the daemon would answer the same for any peer, as it does for a bad --every. */
static bool fails_every_watch(enum isokex_code code)
{
    return code == ISOKEX_INVALID || code == ISOKEX_UNSUPPORTED || code == ISOKEX_PROTOCOL;
}

/* Takes the current result of the spoke's watch. Returns false if that ends the command. */
static bool take_result(struct hub *hub, struct spoke *spoke)
{
    struct cli *cli = hub->cli;
    enum isokex_code code = isokex_result(spoke->watch);
    if (code == ISOKEX_OK) {
        spoke_take_event(spoke, cli);
        note_change(hub);
        if (hub->path && !cli->json)
            fprintf(cli->stream, "%s ", spoke->name);
        rotating_key_report(cli, &spoke->key, spoke->watch, false);
    } else if (hub->path && !fails_every_watch(code)) {
        if (spoke_take_refusal(spoke))
            note_change(hub);
    } else {
        if (hub->changed)
            update(hub);
        return rotating_key_fail(cli, &spoke->key, spoke->watch);
    }
    return true;
}

/* Does what is due for the watches, and says by when to call it again. */
static bool serve_watches(struct hub *hub, uint64_t *next_ms)
{
    struct cli *cli = hub->cli;
    isokex_process(cli->client);
    mention_absent_daemon(cli, &hub->daemon_absent);
    for (isokex_call *watch; (watch = isokex_next(cli->client));)
        if (!take_result(hub, isokex_data(watch)))
            return false;

    uint64_t now = clock_now_ms();
    *next_ms = NEVER;
    for_each_spoke(spoke, &hub->spokes) {
        if (now >= spoke->watch_at_ms && !spoke_start_watch(spoke, cli) && !take_result(hub, spoke))
            return false;
        mention_late_key(cli, &spoke->key);
        *next_ms = earlier(*next_ms, earlier(spoke->watch_at_ms, spoke->key.hint_at_ms));
    }
    return true;
}

static bool set_spokes(struct cli *cli, struct hub *hub, struct spoke_changes *changes,
                       const struct peers_file *file)
{
    if (!spokes_update(&hub->spokes, changes, file, hub->path))
        return fail(cli, "out of memory");
    if (file->count == 0)
        notice("warning: %s lists no peer", hub->path);
    note_change(hub);
    return true;
}

static void reload(struct hub *hub)
{
    struct cli log_only = {0}; /* An error in the JSON would say that the command has ended. */
    struct peers_file file;
    struct spoke_changes changes;
    if (peers_file_read(&log_only, &file, hub->path) &&
        set_spokes(&log_only, hub, &changes, &file)) {
        update(hub);
        notice("reloaded %s: %zu added, %zu removed, %zu in all", hub->path, changes.added,
               changes.removed, file.count);
    } else {
        notice("reload failed, so the peers stay as they were");
    }
    peers_file_free(&file);
}

static bool follow(struct hub *hub, int signal_fd)
{
    for (uint64_t next_ms; serve_watches(hub, &next_ms);) {
        if (clock_now_ms() >= hub->timer.due_ms)
            update(hub);
        int caught = sleep_until_work(hub->cli, signal_fd, -1, earlier(next_ms, hub->timer.due_ms));
        if (caught == SIGHUP && hub->path)
            reload(hub);
        else if (caught)
            return true;
    }
    return false;
}

/* Returns whether every shared key is out of WireGuard. */
static bool withdraw_keys(struct hub *hub)
{
    for_each_spoke(spoke, &hub->spokes) {
        if (spoke->key.event == ISOKEX_EVENT_NEW) {
            spoke_drop_key(spoke);
            note_change(hub);
        }
    }
    if (hub->changed)
        update(hub);
    return sink_settle(hub->cli, &hub->timer, hub->problem, update, hub);
}

static bool serve(struct cli *cli, const struct peers_file *file, int signal_fd)
{
    struct hub hub = {cli, cli->args.text[OPT_PEERS], .tool.interface = cli->args.operands[0],
                      .tool.runner = sink_runner(cli)};
    FILE *reports = open_memstream(&hub.reports, &hub.reports_size);
    if (!reports)
        return fail(cli, "out of memory");
    cli->stream = reports;
    bool ok = set_spokes(cli, &hub, &(struct spoke_changes){0}, file) && follow(&hub, signal_fd);
    print_reports(&hub);
    ok = withdraw_keys(&hub) && ok;
    spokes_free(&hub.spokes);
    cli->stream = stdout;
    fclose(reports);
    free(hub.reports);
    return ok;
}

bool run_wg(struct cli *cli)
{
    struct peer_line line = {.name = cli->args.operands[1]};
    int signal_fd;
    if (cli->args.text[OPT_CHECK])
        return fail_usage(cli, "--check needs --peers");
    if (!wg_parse_key(line.public_key, cli->args.text[OPT_WG_PEER]))
        return fail_usage(cli, "--wg-peer needs " WG_KEY_FORM);
    if (!catch_signals(cli, &signal_fd))
        return false;
    bool ok = serve(cli, &(struct peers_file){.lines = &line, .count = 1}, signal_fd);
    close(signal_fd);
    return ok;
}

/* Signals are caught first, so that a SIGHUP during the first reading does not end the process. */
bool run_wg_peers(struct cli *cli)
{
    struct peers_file file;
    int signal_fd;
    if (!catch_signals(cli, &signal_fd))
        return false;
    bool ok = peers_file_read(cli, &file, cli->args.text[OPT_PEERS]);
    if (ok && cli->args.text[OPT_CHECK]) {
        report_open(cli, NULL);
        report_count(cli, "peers", file.count);
        report_close(cli);
    } else if (ok) {
        ok = serve(cli, &file, signal_fd);
    }
    peers_file_free(&file);
    close(signal_fd);
    return ok;
}
