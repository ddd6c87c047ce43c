#include "cli/commands/spokes.h"

#include <stdlib.h>

#include "cli/io/report.h"
#include "common/clock.h"
#include "common/name.h"

/* The daemon may log each refusal, so a refused spoke asks ever more rarely. */
#define FIRST_WATCH_DELAY_MS 1000
#define LONGEST_WATCH_DELAY_MS 10000

_Static_assert(ROTATING_KEY_SIZE == WG_KEY_SIZE, "a rotating key is used as a preshared key");

/* ---- One spoke's watch ---- */

bool spoke_start_watch(struct spoke *spoke, const struct cli *cli)
{
    spoke->watch = isokex_watch(cli->client, spoke->name, &cli->options);
    spoke->watch_at_ms = NEVER;
    spoke->reported[0] = '\0';
    isokex_set_data(spoke->watch, spoke);
    return spoke->watch;
}

static void end_watch(struct spoke *spoke, uint64_t next_at_ms)
{
    isokex_free(spoke->watch);
    spoke->watch = NULL;
    spoke->watch_at_ms = next_at_ms;
    spoke->key.hint_at_ms = NEVER;
}

void spoke_take_event(struct spoke *spoke, struct cli *cli)
{
    rotating_key_take(cli, &spoke->key, spoke->watch);
    wg_encode_key(spoke->peer.wanted, spoke->key.secret);
    spoke->refusal = ISOKEX_OK;
    spoke->watch_delay_ms = 0;
    if (spoke->key.event == ISOKEX_EVENT_REVOKED)
        spoke->peer.to_end = END_ALL_SESSIONS;
}

bool spoke_take_refusal(struct spoke *spoke)
{
    enum isokex_code code = isokex_result(spoke->watch);
    /* The refusal that follows a revocation only repeats it. */
    bool is_news = code != spoke->refusal && spoke->refusal != ISOKEX_REVOKED;
    if (is_news)
        notice("no keys for %s until the daemon allows them: %s", spoke->name,
               isokex_error(spoke->watch));
    spoke->refusal = code;

    /* A spoke that was revoked while the daemon or this process was down gets no event. */
    bool is_barred =
        is_news && (code == ISOKEX_NOT_FOUND || code == ISOKEX_DENIED || code == ISOKEX_INSECURE);
    if (is_barred)
        spoke->peer.to_end = END_ALL_SESSIONS;

    uint64_t delay_ms = code == ISOKEX_BUSY ? 0 : 2 * spoke->watch_delay_ms;
    spoke->watch_delay_ms = earlier(later(delay_ms, FIRST_WATCH_DELAY_MS), LONGEST_WATCH_DELAY_MS);
    end_watch(spoke, clock_now_ms() + spoke->watch_delay_ms);
    return is_barred;
}

void spoke_drop_key(struct spoke *spoke)
{
    rotating_key_expire(&spoke->key);
    wg_encode_key(spoke->peer.wanted, spoke->key.secret);
}

/* ---- The list ---- */

static bool add_spoke(struct list *spokes, const struct peer_line *line, bool named)
{
    size_t name_size = strlen(line->name) + 1;
    struct spoke *spoke = calloc(1, sizeof *spoke + name_size);
    if (!spoke)
        return false;
    memcpy(spoke->name, line->name, name_size);
    rotating_key_init(&spoke->key, spoke->name);
    spoke->peer.name = named ? spoke->name : "";
    spoke->peer.in_place_at = time(NULL);
    memcpy(spoke->peer.public_key, line->public_key, sizeof line->public_key);
    wg_encode_key(spoke->peer.wanted, spoke->key.secret);
    list_append(spokes, &spoke->peer.link);
    return true;
}

static void free_spoke(struct spoke *spoke)
{
    list_remove(&spoke->peer.link);
    isokex_free(spoke->watch);
    sodium_memzero(spoke, sizeof *spoke);
    free(spoke);
}

static struct spoke *find_spoke(const struct list *spokes, const char *public_key)
{
    for_each_spoke(spoke, spokes) {
        if (strcmp(spoke->peer.public_key, public_key) == 0)
            return spoke;
    }
    return NULL;
}

static bool serves(const struct spoke *spoke, const struct peer_line *line)
{
    return spoke && !spoke->removed && strcmp(spoke->name, line->name) == 0 &&
           strcmp(spoke->peer.public_key, line->public_key) == 0;
}

static bool is_listed(const struct spoke *spoke, const struct peers_file *file)
{
    for (size_t i = 0; i < file->count; i++)
        if (serves(spoke, &file->lines[i]))
            return true;
    return false;
}

bool spokes_update(struct list *spokes, struct spoke_changes *changes,
                   const struct peers_file *file, bool named)
{
    struct list added = {0};
    for (const struct peer_line *line = file->lines; line < file->lines + file->count; line++) {
        if (!serves(find_spoke(spokes, line->public_key), line) &&
            !add_spoke(&added, line, named)) {
            spokes_free(&added);
            return false;
        }
    }

    *changes = (struct spoke_changes){0};
    for_each_spoke(spoke, spokes) {
        if (spoke->removed || is_listed(spoke, file))
            continue;
        end_watch(spoke, NEVER);
        spoke_drop_key(spoke);
        spoke->peer.to_end = END_ALL_SESSIONS;
        spoke->removed = true;
        changes->removed++;
    }
    for_each_spoke(spoke, &added) {
        /* Two spokes must not fight over one WireGuard peer, so the new one ends the session. */
        struct spoke *former = find_spoke(spokes, spoke->peer.public_key);
        if (former) {
            spoke->peer.to_end = END_ALL_SESSIONS;
            free_spoke(former);
        }
        list_move_to_end(spokes, &spoke->peer.link);
        changes->added++;
    }
    return true;
}

void spokes_sweep(struct list *spokes)
{
    for_each_spoke(spoke, spokes) {
        if (spoke->removed && (!spoke->peer.problem[0] || spoke->peer.absent))
            free_spoke(spoke);
    }
}

void spokes_free(struct list *spokes)
{
    for_each_spoke(spoke, spokes)
        free_spoke(spoke);
}

/* ---- Problems ---- */

static void log_problem(const struct spoke *spoke, size_t others)
{
    char names[NAME_MAX_LENGTH + sizeof " and 18446744073709551615 more"];
    snprintf(names, sizeof names, "%.*s and %zu more", NAME_MAX_LENGTH, spoke->name, others);
    sink_mention_problem(others ? names : spoke->name, spoke->logged);
}

/* Neighbours with the same news share a line, so the loss of the interface takes only one. */
bool spokes_log_problems(struct list *spokes)
{
    const struct spoke *first = NULL;
    size_t others = 0;
    for_each_spoke(spoke, spokes) {
        if (strcmp(spoke->logged, spoke->peer.problem) == 0)
            continue;
        memcpy(spoke->logged, spoke->peer.problem, sizeof spoke->logged);
        if (first && strcmp(first->logged, spoke->logged) == 0) {
            others++;
            continue;
        }
        if (first)
            log_problem(first, others);
        first = spoke;
        others = 0;
    }
    if (first)
        log_problem(first, others);
    return first;
}

static bool is_watched(const struct spoke *spoke)
{
    return spoke->watch && spoke->refusal == ISOKEX_OK;
}

/* The daemon hears of a problem only through a watch. So if a revoked or removed spoke cannot be
 * cut off, another spoke's watch reports that. */
void spokes_report_problems(struct list *spokes)
{
    char unheard[PROBLEM_SIZE] = "";
    for_each_spoke(spoke, spokes) {
        if (!is_watched(spoke) && spoke->peer.problem[0] && !spoke->peer.absent)
            snprintf(unheard, sizeof unheard, "cannot cut off %.*s: %.100s", NAME_MAX_LENGTH,
                     spoke->name, spoke->peer.problem);
    }
    for_each_spoke(spoke, spokes) {
        bool carries = is_watched(spoke) && !spoke->peer.problem[0];
        const char *problem = carries ? unheard : spoke->peer.problem;
        if (strcmp(problem, spoke->reported) != 0) {
            isokex_watch_report(spoke->watch, problem[0] ? problem : NULL);
            memcpy(spoke->reported, problem, sizeof spoke->reported);
        }
        if (carries)
            unheard[0] = '\0';
    }
}
