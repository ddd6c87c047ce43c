#include "cli/io/wg_tool.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define ABSENT "(none)"

/* The most words that one change puts on the command line, besides its allowed addresses. */
#define WORDS_PER_CHANGE 11

/* Where `wg` reads one preshared key. */
struct key_pipe {
    int fd;
    char path[sizeof "/dev/fd/-2147483648"];
};

void wg_encode_key(char text[WG_TEXT_SIZE], const uint8_t key[WG_KEY_SIZE])
{
    sodium_bin2base64(text, WG_TEXT_SIZE, key, WG_KEY_SIZE, sodium_base64_VARIANT_ORIGINAL);
}

bool wg_parse_key(char text[WG_TEXT_SIZE], const char *given)
{
    uint8_t key[WG_KEY_SIZE];
    size_t size = 0;
    if (sodium_base642bin(key, sizeof key, given, strlen(given), " \t\r\n", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0 ||
        size != sizeof key)
        return false;
    wg_encode_key(text, key);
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

/* ---- wg show ---- */

/* Maps the file as a string. Unlike a copy, a mapping lets us wipe the file itself. */
static bool map_listing(struct wg_listing *listing, int fd)
{
    off_t size = write(fd, "", 1) == 1 ? lseek(fd, 0, SEEK_END) : -1;
    char *text =
        size > 0 ? mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (text != MAP_FAILED)
        *listing = (struct wg_listing){.text = text, .size = (size_t)size};
    return text != MAP_FAILED;
}

static int by_public_key(const void *a, const void *b)
{
    const struct wg_row *first = a, *second = b;
    return strcmp(first->columns[WG_PUBLIC_KEY], second->columns[WG_PUBLIC_KEY]);
}

/* The timing of this shows nothing of the keys: their base64 has a fixed length, and no tab or
 * newline. */
static bool split_rows(struct wg_listing *listing, enum wg_column last)
{
    char *rest = listing->text;
    size_t lines = 1;
    for (const char *at = rest; (at = strchr(at, '\n')); at++)
        lines++;
    listing->rows = calloc(lines, sizeof *listing->rows);
    if (!listing->rows)
        return false;
    if (last > WG_PRESHARED_KEY)
        strsep(&rest, "\n"); /* A dump's first line starts with the private key. */
    for (char *line; (line = strsep(&rest, "\n"));) {
        char **columns = listing->rows[listing->count].columns;
        for (size_t i = 0; i <= last; i++)
            columns[i] = strsep(&line, "\t");
        listing->count += columns[last] != NULL;
    }
    qsort(listing->rows, listing->count, sizeof *listing->rows, by_public_key);
    return true;
}

bool wg_show(struct wg_listing *listing, const struct wg_tool *tool, enum wg_column last,
             char problem[PROBLEM_SIZE])
{
    const char *argv[] = {"wg", "show", tool->interface,
                          last > WG_PRESHARED_KEY ? "dump" : "preshared-keys", NULL};
    struct child child = tool->runner;
    child.label = "wg show";
    child.argv = argv;
    child.output_fd = memfd_create("wg show", MFD_CLOEXEC);
    *listing = (struct wg_listing){0};
    if (child.output_fd < 0)
        return cannot_run(problem);
    bool ran = run_wg_tool(child, problem);
    bool mapped = map_listing(listing, child.output_fd) || cannot_run(problem);
    close(child.output_fd);
    return ran && mapped && (split_rows(listing, last) || cannot_run(problem));
}

const struct wg_row *wg_find(const struct wg_listing *listing, const char *public_key)
{
    struct wg_row wanted = {{[WG_PUBLIC_KEY] = (char *)public_key}};
    return bsearch(&wanted, listing->rows, listing->count, sizeof wanted, by_public_key);
}

void wg_listing_free(struct wg_listing *listing)
{
    if (!listing->text)
        return;
    sodium_memzero(listing->text, listing->size);
    munmap(listing->text, listing->size);
    free(listing->rows);
}

/* ---- wg set ----
 * `wg addconf` would take all the keys in one file. But it also replaces each peer's allowed
 * addresses, and so could undo a change that someone made to them a moment before. */

static const char **add_pair(const char **words, const char *name, const char *value)
{
    *words++ = name;
    *words++ = value;
    return words;
}

/* One command removes a peer and adds it again, so there is no moment between two commands at which
 * it can be lost. Returns the end of the words. */
static const char **add_change(const char **words, const struct wg_change *change,
                               const char *key_path)
{
    if (change->remake_from) {
        words = add_pair(words, "peer", change->public_key);
        *words++ = "remove";
    }
    words = add_pair(words, "peer", change->public_key);
    words = add_pair(words, "preshared-key", key_path);
    if (!change->remake_from)
        return words;

    char *const *columns = change->remake_from->columns;
    words = add_pair(words, "persistent-keepalive", columns[WG_KEEPALIVE]);
    if (strcmp(columns[WG_ENDPOINT], ABSENT) != 0)
        words = add_pair(words, "endpoint", columns[WG_ENDPOINT]);
    /* Each address is an argument of its own, since Linux limits the length of one argument. */
    char *addresses = strcmp(columns[WG_ALLOWED_IPS], ABSENT) != 0 ? columns[WG_ALLOWED_IPS] : NULL;
    while (addresses)
        words = add_pair(words, "allowed-ips", strsep(&addresses, ","));
    return words;
}

/* Returns NULL if memory runs out. */
static const char **command_line(const char *interface, const struct wg_change *changes,
                                 const struct key_pipe *pipes, size_t count)
{
    const char *start[] = {"wg", "set", interface};
    size_t started = sizeof start / sizeof *start, room = started + count * WORDS_PER_CHANGE + 1;
    /* An address takes two words, and has more characters than that. */
    for (size_t i = 0; i < count; i++)
        if (changes[i].remake_from)
            room += strlen(changes[i].remake_from->columns[WG_ALLOWED_IPS]);
    const char **argv = calloc(room, sizeof *argv);
    if (!argv)
        return NULL;
    memcpy(argv, start, sizeof start);
    const char **words = argv + started;
    for (size_t i = 0; i < count; i++)
        words = add_change(words, &changes[i], pipes[i].path);
    return argv;
}

static struct isokex_bytes key_of(const struct wg_change *change)
{
    return (struct isokex_bytes){(const uint8_t *)change->preshared_key, WG_TEXT_LENGTH};
}

static bool open_key_pipe(struct key_pipe *pipe, const struct wg_change *change)
{
    pipe->fd = pipe_holding(key_of(change), 0);
    snprintf(pipe->path, sizeof pipe->path, "/dev/fd/%d", pipe->fd);
    return pipe->fd >= 0;
}

/* Keys go through pipes, since every user can read a command line. The first pipe is stdin. */
bool wg_set(const struct wg_tool *tool, const struct wg_change *changes, size_t count,
            char problem[PROBLEM_SIZE])
{
    struct key_pipe pipes[WG_MAX_CHANGES] = {{.path = "/dev/stdin"}};
    size_t opened = 1;
    while (opened < count && open_key_pipe(&pipes[opened], &changes[opened]))
        opened++;
    const char **argv =
        opened == count ? command_line(tool->interface, changes, pipes, count) : NULL;
    struct child child = tool->runner;
    child.label = "wg set";
    child.argv = argv;
    child.input = key_of(&changes[0]);
    bool done = argv ? run_wg_tool(child, problem) : cannot_run(problem);
    free(argv);
    while (--opened > 0)
        close(pipes[opened].fd);
    return done;
}
