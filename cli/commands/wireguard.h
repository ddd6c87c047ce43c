/* Keeping preshared keys in the peers of a WireGuard interface. Anything may take one out again:
 * `wg setconf`, `wg syncconf`, or making the peer or the interface anew. */
#ifndef ISOKEX_CLI_COMMANDS_WIREGUARD_H
#define ISOKEX_CLI_COMMANDS_WIREGUARD_H

#include <time.h>

#include "cli/io/wg_tool.h"
#include "common/list.h"

/* It holds keys, so wipe it. The caller sets the first group of fields, and may raise `to_end`. */
struct wireguard_peer {
    struct list link;
    const char *name; /* For the log, or "" if the interface's name says enough. */
    char public_key[WG_TEXT_SIZE];
    char wanted[WG_TEXT_SIZE]; /* The preshared key that it should have. */

    /* The outcome of the last wireguard_keep. */
    char problem[PROBLEM_SIZE]; /* Empty if all is done. */
    bool absent;                /* The problem is that the interface has no such peer. */

    char installed[WG_TEXT_SIZE]; /* The key that we last set. */
    time_t in_place_at; /* When that was last seen there, by the wall clock, as WireGuard uses. */
    bool remake_alone;  /* A run that should have ended its sessions failed. */

    /* Which of the peer's sessions must still be ended. */
    enum {
        END_NO_SESSION,
        END_RECENT_SESSIONS,
        END_ALL_SESSIONS
    } to_end;
};

/* Sets each peer's key unless it has it. Then ends any session that may have been made while a peer
 * had no key from isokex. Never adds a peer. After a failure, the next call does what is left.
 * If nothing needs to change, this is one run of `wg`, however many peers there are. */
void wireguard_keep(const struct wg_tool *tool, struct list *peers);

#endif
