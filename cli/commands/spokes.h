/* The peers that one `isokex wg` serves. Each spoke joins a watch at the daemon to a WireGuard
 * peer. A list of spokes is linked through their wireguard_peer, so wireguard_keep takes it too. */
#ifndef ISOKEX_CLI_COMMANDS_SPOKES_H
#define ISOKEX_CLI_COMMANDS_SPOKES_H

#include "cli/commands/rotating_key.h"
#include "cli/commands/wireguard.h"
#include "cli/io/peers_file.h"

struct spoke {
    struct wireguard_peer peer;
    struct rotating_key key;
    bool removed; /* Its line is gone. It stays only until it has lost its key and its session. */

    isokex_call *watch;       /* Or NULL. The call's data is this spoke. */
    uint64_t watch_at_ms;     /* When to start a watch, or NEVER. */
    uint64_t watch_delay_ms;  /* The last wait before a new watch. */
    enum isokex_code refusal; /* What ended the last watch; ISOKEX_OK once a key has come. */

    /* The problem, as the log and the daemon last heard it. */
    char logged[PROBLEM_SIZE], reported[PROBLEM_SIZE];
    char name[];
};

struct spoke_changes {
    size_t added, removed;
};

#define for_each_spoke(entry, spokes) list_for_each_entry(struct spoke, entry, spokes, peer.link)

/* Makes the list serve these lines. A spoke whose line is the same is left alone, and any other
 * change is a removal and an addition. If memory runs out, it returns false and changes nothing.
 * `named` says whether WireGuard's messages should name the spoke. */
bool spokes_update(struct list *spokes, struct spoke_changes *changes,
                   const struct peers_file *file, bool named);

/* Frees the removed spokes that have lost their key and their session. */
void spokes_sweep(struct list *spokes);
void spokes_free(struct list *spokes);

/* Logs each problem that wireguard_keep has newly found or no longer finds. Returns whether there
 * was any such news. */
bool spokes_log_problems(struct list *spokes);

/* Tells the daemon the same, for `isokex health`. */
void spokes_report_problems(struct list *spokes);

/* Returns false if memory runs out. */
bool spoke_start_watch(struct spoke *spoke, const struct cli *cli);

/* Takes the event in the watch's current result. */
void spoke_take_event(struct spoke *spoke, struct cli *cli);

/* Takes the failure of the watch, logs it once, and sets a time to ask the daemon again. Returns
 * whether WireGuard needs a change. */
bool spoke_take_refusal(struct spoke *spoke);

/* Replaces its key with a random one. */
void spoke_drop_key(struct spoke *spoke);

#endif
