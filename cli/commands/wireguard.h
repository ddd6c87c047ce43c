/* Keeping a preshared key in one WireGuard peer, through wg(8). Anything may take it out again:
 * `wg setconf`, `wg syncconf`, or making the peer or the interface anew. */
#ifndef ISOKEX_CLI_COMMANDS_WIREGUARD_H
#define ISOKEX_CLI_COMMANDS_WIREGUARD_H

#include <sodium.h>
#include <time.h>

#include "cli/io/subprocess.h"

#define WIREGUARD_KEY_SIZE 32
#define WIREGUARD_TEXT_SIZE                                                                        \
    sodium_base64_ENCODED_LEN(WIREGUARD_KEY_SIZE, sodium_base64_VARIANT_ORIGINAL)

/* It holds a key, so wipe it. */
struct wireguard {
    const char *interface;
    char peer[WIREGUARD_TEXT_SIZE];
    struct child runner; /* The timeout and the descriptors for each run of `wg`. */

    char installed[WIREGUARD_TEXT_SIZE]; /* The key that we last set. */
    time_t
        in_place_at; /* When it was last seen in place, by the wall clock, which WireGuard uses. */

    /* Which of the peer's sessions must still be ended. */
    enum {
        END_NO_SESSION,
        END_RECENT_SESSIONS,
        END_ALL_SESSIONS
    } to_end;
};

/* False unless `peer` is a public key in base64. */
bool wireguard_init(struct wireguard *wg, const char *interface, const char *peer,
                    struct child runner);

/* Sets the key unless the peer has it. Then ends any session that may have been made while the peer
 * had no key from isokex. Never adds a peer. After a failure, the next call does what is left. */
bool wireguard_keep(struct wireguard *wg, const uint8_t key[WIREGUARD_KEY_SIZE],
                    char problem[PROBLEM_SIZE]);

#endif
