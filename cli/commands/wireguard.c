#include "cli/commands/wireguard.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/io/report.h"

#define KEY_LENGTH (WIREGUARD_TEXT_SIZE - 1)
#define ABSENT "(none)"

/* The columns of a peer's line in `wg show IFACE dump`. `wg show IFACE preshared-keys` prints only
 * the first two. */
enum column {
    PUBLIC_KEY,
    PRESHARED_KEY,
    ENDPOINT,
    ALLOWED_IPS,
    LATEST_HANDSHAKE,
    BYTES_RECEIVED,
    BYTES_SENT,
    KEEPALIVE,
    COLUMN_COUNT,
};

/* The output of `wg show`, and our peer's columns in it. It holds other peers' keys too. */
struct listing {
    char *text;
    size_t size;
    char *columns[COLUMN_COUNT];
};

bool wireguard_init(struct wireguard *wg, const char *interface, const char *peer,
                    struct child runner)
{
    uint8_t key[WIREGUARD_KEY_SIZE];
    size_t size = 0;
    *wg = (struct wireguard){.interface = interface, .runner = runner, .in_place_at = time(NULL)};
    if (sodium_base642bin(key, sizeof key, peer, strlen(peer), " \t\r\n", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0 ||
        size != sizeof key)
        return false;
    sodium_bin2base64(wg->peer, sizeof wg->peer, key, size, sodium_base64_VARIANT_ORIGINAL);
    return true;
}

static bool cannot_run(char *problem)
{
    snprintf(problem, PROBLEM_SIZE, "cannot run wg: %s", strerror(errno));
    return false;
}

/* Captures the stderr of `wg` in `problem`, so that it is logged once and not at every retry. */
static bool run_wg_tool(struct child child, char *problem)
{
    child.error_fd = memfd_create("wg errors", MFD_CLOEXEC);
    if (child.error_fd < 0)
        return cannot_run(problem);
    char complaint[PROBLEM_SIZE / 2] = "";
    bool done = child_run(&child, problem);
    if (!done && pread(child.error_fd, complaint, sizeof complaint - 1, 0) > 0) {
        size_t used = strlen(problem);
        snprintf(problem + used, PROBLEM_SIZE - used, " (%.*s)", (int)strcspn(complaint, "\n"),
                 complaint);
    }
    close(child.error_fd);
    return done;
}

/* Maps the file as a string. Unlike a copy, a mapping lets us wipe the file itself. */
static bool map_listing(struct listing *listing, int fd)
{
    off_t size = write(fd, "", 1) == 1 ? lseek(fd, 0, SEEK_END) : -1;
    char *text =
        size > 0 ? mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (text != MAP_FAILED)
        *listing = (struct listing){.text = text, .size = (size_t)size};
    return text != MAP_FAILED;
}

static void free_listing(struct listing *listing)
{
    if (!listing->text)
        return;
    sodium_memzero(listing->text, listing->size);
    munmap(listing->text, listing->size);
}

/* The timing of this shows nothing of the keys: their base64 has a fixed length, and no tab or
 * newline. */
static bool find_peer(struct listing *listing, const char *peer, enum column last)
{
    char *rest = listing->text;
    if (last > PRESHARED_KEY)
        strsep(&rest, "\n"); /* A dump's first line starts with the private key. */
    for (char *line; (line = strsep(&rest, "\n"));) {
        for (size_t i = 0; i <= last; i++)
            listing->columns[i] = strsep(&line, "\t");
        if (listing->columns[last] && strcmp(listing->columns[PUBLIC_KEY], peer) == 0)
            return true;
    }
    return false;
}

/* Gets the peer's columns up to `last`. Free the listing either way. */
static bool show_peer(struct listing *listing, const struct wireguard *wg, enum column last,
                      char *problem)
{
    const char *argv[] = {"wg", "show", wg->interface,
                          last > PRESHARED_KEY ? "dump" : "preshared-keys", NULL};
    struct child child = wg->runner;
    child.label = "wg show";
    child.argv = argv;
    child.output_fd = memfd_create("wg show", MFD_CLOEXEC);
    *listing = (struct listing){0};
    if (child.output_fd < 0)
        return cannot_run(problem);
    bool ran = run_wg_tool(child, problem);
    bool listed = (map_listing(listing, child.output_fd) || cannot_run(problem)) && ran;
    close(child.output_fd);
    if (!listed || find_peer(listing, wg->peer, last))
        return listed;
    snprintf(problem, PROBLEM_SIZE, "%s has no WireGuard peer %s", wg->interface, wg->peer);
    return false;
}

/* The key goes through stdin, since every user can read a command line. */
static bool run_set(const struct wireguard *wg, const char *const *argv, const char *key,
                    char *problem)
{
    struct child child = wg->runner;
    child.label = "wg set";
    child.argv = argv;
    child.input = (struct isokex_bytes){(const uint8_t *)key, KEY_LENGTH};
    return run_wg_tool(child, problem);
}

static bool is_key(const char *shown, const char *key)
{
    return strlen(shown) == KEY_LENGTH && sodium_memcmp(shown, key, KEY_LENGTH) == 0;
}

static void note_loss(struct wireguard *wg, const char *shown)
{
    bool cleared = strlen(shown) != KEY_LENGTH;
    if (wg->installed[0] && wg->to_end == END_NO_SESSION)
        notice("something %s the preshared key of %s; putting it back",
               cleared ? "cleared" : "replaced", wg->interface);
    if (cleared)
        wg->to_end = END_ALL_SESSIONS;
    else if (wg->to_end == END_NO_SESSION)
        wg->to_end = END_RECENT_SESSIONS;
}

/* Reads the peer's key before it sets one. That also keeps `wg set` from adding a mistyped peer. */
static bool install(struct wireguard *wg, const char *key, char *problem)
{
    const char *argv[] = {"wg",     "set",           wg->interface, "peer",
                          wg->peer, "preshared-key", "/dev/stdin",  NULL};
    struct listing listing;
    bool done = show_peer(&listing, wg, PRESHARED_KEY, problem);
    if (done && !is_key(listing.columns[PRESHARED_KEY], key)) {
        if (!is_key(listing.columns[PRESHARED_KEY], wg->installed))
            note_loss(wg, listing.columns[PRESHARED_KEY]);
        done = run_set(wg, argv, key, problem);
    }
    if (done)
        memcpy(wg->installed, key, sizeof wg->installed);
    free_listing(&listing);
    return done;
}

/* WireGuard ends a peer's sessions only when the peer is removed. One command removes it and adds
 * it with the same settings, so there is no moment between two commands at which it can be lost. */
static bool remake_peer(const struct wireguard *wg, char *const *columns, char *problem)
{
    const char *start[] = {"wg",
                           "set",
                           wg->interface,
                           "peer",
                           wg->peer,
                           "remove",
                           "peer",
                           wg->peer,
                           "preshared-key",
                           "/dev/stdin",
                           "persistent-keepalive",
                           columns[KEEPALIVE]};
    char *addresses = strcmp(columns[ALLOWED_IPS], ABSENT) != 0 ? columns[ALLOWED_IPS] : NULL;
    size_t count = sizeof start / sizeof *start;
    const char **argv = calloc(count + 3 + strlen(columns[ALLOWED_IPS]), sizeof *argv);
    if (!argv)
        return cannot_run(problem);
    memcpy(argv, start, sizeof start);
    if (strcmp(columns[ENDPOINT], ABSENT) != 0) {
        argv[count++] = "endpoint";
        argv[count++] = columns[ENDPOINT];
    }
    /* Each address is an argument of its own, since Linux limits the length of one argument. */
    while (addresses) {
        argv[count++] = "allowed-ips";
        argv[count++] = strsep(&addresses, ",");
    }
    bool done = run_set(wg, argv, wg->installed, problem);
    free(argv);
    return done;
}

/* A session outlives the preshared key that it was made with, by up to three minutes. If the key
 * was cleared, any packet from the peer may have begun a session without a key, even if `wg` shows
 * no handshake yet. If it was replaced, the other key is usually a placeholder that the peer lacks,
 * so only a session made since then is ended. */
static bool end_sessions(struct wireguard *wg, char *problem)
{
    struct listing listing;
    bool done = show_peer(&listing, wg, KEEPALIVE, problem);
    if (done && (wg->to_end == END_ALL_SESSIONS
                     ? strcmp(listing.columns[BYTES_RECEIVED], "0") != 0
                     : strtoll(listing.columns[LATEST_HANDSHAKE], NULL, 10) >= wg->in_place_at)) {
        done = remake_peer(wg, listing.columns, problem);
        if (done)
            notice("ended the session of %s with %s, which may have been made without a valid key",
                   wg->interface, wg->peer);
    }
    if (done)
        wg->to_end = END_NO_SESSION;
    free_listing(&listing);
    return done;
}

bool wireguard_keep(struct wireguard *wg, const uint8_t key[WIREGUARD_KEY_SIZE],
                    char problem[PROBLEM_SIZE])
{
    char text[WIREGUARD_TEXT_SIZE];
    time_t now = time(NULL);
    sodium_bin2base64(text, sizeof text, key, WIREGUARD_KEY_SIZE, sodium_base64_VARIANT_ORIGINAL);
    bool done =
        install(wg, text, problem) && (wg->to_end == END_NO_SESSION || end_sessions(wg, problem));
    if (done)
        wg->in_place_at = now;
    sodium_memzero(text, sizeof text);
    return done;
}
