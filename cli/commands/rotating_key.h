/* What watch and wg share: they follow a rotating key, and hand each one to a sink, which is the
 * --exec command, the --out file or a WireGuard peer.
 *
 * When a key expires or is revoked, a command or WireGuard gets a random key and not an empty one.
 * A sink that installs whatever it is given then blocks traffic, instead of running without a key.
 */
#ifndef ISOKEX_CLI_COMMANDS_ROTATING_KEY_H
#define ISOKEX_CLI_COMMANDS_ROTATING_KEY_H

#include "cli/io/context.h"
#include "cli/io/subprocess.h"

#define ROTATING_KEY_SIZE 32

/* What the sink should hold. It is secret, so wipe it. */
struct rotating_key {
    const char *peer;
    enum isokex_event_kind event;
    uint8_t secret[ROTATING_KEY_SIZE];
    char epoch[2 * 16 + 1];
    uint64_t hint_at_ms; /* When to say why the first key may be late, or NEVER. */
};

/* When to try a sink again. */
struct sink_timer {
    uint64_t due_ms; /* Or NEVER. */
    uint64_t retry_delay_ms;
    uint64_t changed_at_ms; /* When the latest key or event arrived. */
};

const char *event_name(enum isokex_event_kind kind);

/* Starts with a random key, as after an expiry. */
void rotating_key_init(struct rotating_key *key, const char *peer);
void rotating_key_expire(struct rotating_key *key);

/* These take the event in the watch's current result, and report it. `show` says whether the report
 * may hold the key itself. */
void rotating_key_take(struct cli *cli, struct rotating_key *key, const isokex_call *watch);
void rotating_key_report(struct cli *cli, const struct rotating_key *key, const isokex_call *watch,
                         bool show);

/* Reports the failure that ended the watch. Returns false. */
bool rotating_key_fail(struct cli *cli, const struct rotating_key *key, const isokex_call *watch);

/* These say, once, why no key comes: the daemon is away, or the peer does not watch. */
void mention_absent_daemon(const struct cli *cli, bool *was_absent);
void mention_late_key(const struct cli *cli, struct rotating_key *key);

/* Blocks SIGINT, SIGTERM and SIGHUP, and opens a signalfd for them. */
bool catch_signals(struct cli *cli, int *signal_fd);

/* Sleeps until the client has work, or until the deadline. Returns the number of a signal that
 * came, SIGPIPE if nobody reads `output_fd` any more, or 0. `output_fd` may be -1. */
int sleep_until_work(const struct cli *cli, int signal_fd, int output_fd, uint64_t deadline_ms);

/* The timeout and the descriptors for a program that is given a key. */
struct child sink_runner(const struct cli *cli);

/* Says that the sink has begun to fail in this way, or with "" that it works again. */
void sink_mention_problem(const char *peer, const char *problem);

/* Sets the timer for a retry. The delay doubles each time, up to `longest_ms`. */
void sink_retry_later(struct sink_timer *timer, uint64_t longest_ms);

/* Retries the last change a few times before the exit, since nothing will retry it afterwards.
 * `update` must rewrite `problem`. Returns whether that is empty in the end. */
bool sink_settle(const struct cli *cli, const struct sink_timer *timer, const char *problem,
                 void (*update)(void *sink), void *sink);

#endif
