#include "cli/commands/wireguard.h"

#include <stdlib.h>

#include "cli/io/report.h"

/* Changes that wait to be made by one run of `wg set`. */
struct wg_batch {
    const struct wg_tool *tool;
    struct wg_change changes[WG_MAX_CHANGES];
    struct wireguard_peer *peers[WG_MAX_CHANGES];
    size_t count;
};

/* One of the two passes over the peers. */
struct wg_pass {
    enum wg_column last_column;
    bool (*concerns)(const struct wireguard_peer *peer);
    void (*visit)(struct wg_batch *batch, struct wireguard_peer *peer, const struct wg_row *row);
};

static void run_batch(struct wg_batch *batch)
{
    char problem[PROBLEM_SIZE] = "";
    bool done = batch->count == 0 || wg_set(batch->tool, batch->changes, batch->count, problem);
    for (size_t i = 0; i < batch->count; i++) {
        struct wireguard_peer *peer = batch->peers[i];
        bool remade = batch->changes[i].remake_from;
        if (remade)
            peer->remake_alone = !done;
        if (!done) {
            memcpy(peer->problem, problem, sizeof problem);
        } else if (remade) {
            notice("ended the session of %s with %s, which may have been made without a valid key",
                   batch->tool->interface, peer->name[0] ? peer->name : peer->public_key);
            peer->to_end = END_NO_SESSION;
        } else {
            memcpy(peer->installed, peer->wanted, sizeof peer->installed);
        }
    }
    batch->count = 0;
}

static void add_to_batch(struct wg_batch *batch, struct wireguard_peer *peer,
                         const struct wg_row *remake_from)
{
    /* `wg` may refuse one peer's settings, and must not go on failing the others for that. */
    bool alone = remake_from && peer->remake_alone;
    if (alone)
        run_batch(batch);
    batch->changes[batch->count] = (struct wg_change){peer->public_key, peer->wanted, remake_from};
    batch->peers[batch->count++] = peer;
    if (alone || batch->count == WG_MAX_CHANGES)
        run_batch(batch);
}

static bool is_key(const char *shown, const char *key)
{
    return strlen(shown) == WG_TEXT_LENGTH && sodium_memcmp(shown, key, WG_TEXT_LENGTH) == 0;
}

static void note_loss(struct wireguard_peer *peer, const char *interface, const char *shown)
{
    bool cleared = strlen(shown) != WG_TEXT_LENGTH;
    if (peer->installed[0] && peer->to_end == END_NO_SESSION)
        notice("something %s the preshared key of %s%s%s; putting it back",
               cleared ? "cleared" : "replaced", interface, peer->name[0] ? " with " : "",
               peer->name);
    if (cleared)
        peer->to_end = END_ALL_SESSIONS;
    else if (peer->to_end == END_NO_SESSION)
        peer->to_end = END_RECENT_SESSIONS;
}

static void install_key(struct wg_batch *batch, struct wireguard_peer *peer,
                        const struct wg_row *row)
{
    const char *shown = row->columns[WG_PRESHARED_KEY];
    if (is_key(shown, peer->wanted)) {
        memcpy(peer->installed, peer->wanted, sizeof peer->installed);
        return;
    }
    if (!is_key(shown, peer->installed))
        note_loss(peer, batch->tool->interface, shown);
    add_to_batch(batch, peer, NULL);
}

/* A session outlives the preshared key that it was made with, by up to three minutes. If the key
 * was cleared, any packet from the peer may have begun a session without a key, even if `wg` shows
 * no handshake yet. If it was replaced, the other key is usually a placeholder that the peer lacks,
 * so only a session made since then is ended. */
static void end_sessions(struct wg_batch *batch, struct wireguard_peer *peer,
                         const struct wg_row *row)
{
    if (peer->to_end == END_ALL_SESSIONS
            ? strcmp(row->columns[WG_BYTES_RECEIVED], "0") != 0
            : strtoll(row->columns[WG_LATEST_HANDSHAKE], NULL, 10) >= peer->in_place_at)
        add_to_batch(batch, peer, row);
    else
        peer->to_end = END_NO_SESSION;
}

static bool has_no_problem(const struct wireguard_peer *peer)
{
    return !peer->problem[0];
}

static bool has_sessions_to_end(const struct wireguard_peer *peer)
{
    return has_no_problem(peer) && peer->to_end != END_NO_SESSION;
}

static bool concerns_any(const struct wg_pass *pass, const struct list *peers)
{
    list_for_each_entry(struct wireguard_peer, peer, peers, link) {
        if (pass->concerns(peer))
            return true;
    }
    return false;
}

/* Reads the interface before it changes it. That also keeps `wg set` from adding a mistyped peer.
 */
static void run_pass(const struct wg_pass *pass, const struct wg_tool *tool, struct list *peers)
{
    if (!concerns_any(pass, peers))
        return;
    struct wg_batch batch = {.tool = tool};
    struct wg_listing listing;
    char problem[PROBLEM_SIZE];
    bool listed = wg_show(&listing, tool, pass->last_column, problem);
    list_for_each_entry(struct wireguard_peer, peer, peers, link) {
        if (!pass->concerns(peer))
            continue;
        const struct wg_row *row = listed ? wg_find(&listing, peer->public_key) : NULL;
        peer->absent = listed && !row;
        if (row)
            pass->visit(&batch, peer, row);
        else if (listed)
            snprintf(peer->problem, PROBLEM_SIZE, "%s has no WireGuard peer %s", tool->interface,
                     peer->public_key);
        else
            memcpy(peer->problem, problem, sizeof problem);
    }
    run_batch(&batch);
    wg_listing_free(&listing);
}

void wireguard_keep(const struct wg_tool *tool, struct list *peers)
{
    time_t now = time(NULL);
    list_for_each_entry(struct wireguard_peer, peer, peers, link)
        peer->problem[0] = '\0';
    run_pass(&(struct wg_pass){WG_PRESHARED_KEY, has_no_problem, install_key}, tool, peers);
    run_pass(&(struct wg_pass){WG_KEEPALIVE, has_sessions_to_end, end_sessions}, tool, peers);
    list_for_each_entry(struct wireguard_peer, peer, peers, link) {
        if (has_no_problem(peer))
            peer->in_place_at = now;
    }
}
