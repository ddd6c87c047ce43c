#include "daemon/trust/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/trust/blocks.h"
#include "daemon/trust/host.h"
#include "daemon/trust/identity_file.h"
#include "daemon/trust/own_endorsements.h"
#include "daemon/trust/peer_files.h"
#include "daemon/util/log.h"

/* After a failed write, a trial write is made whenever this many ticks have passed. */
#define TICKS_BETWEEN_TRIALS 2

struct folder {
    enum folder_condition logged;
    /* It was lost or replaced, and what is put back may be an older backup. Set on any thread. */
    atomic_bool may_be_stale;
    bool write_failed; /* A change could not be stored, and no write has worked since. */
    struct error failure;
    size_t failed_size;
    uint64_t next_trial; /* In ticks. */

    /* What the current change is writing. */
    char file_name[80];
    enum state_kind kind;
};

struct folder *folder_new(void)
{
    return calloc(1, sizeof(struct folder));
}

const struct error *folder_failure(const struct host *host)
{
    return host->folder->write_failed ? &host->folder->failure : NULL;
}

enum folder_condition folder_inspect(const struct host *host)
{
    const struct state *state = &host->state;
    struct stat named, held;

    if (stat(state->path, &named) != 0) {
        if (errno == ENOENT || errno == ENOTDIR)
            return FOLDER_GONE;
    } else if (fstat(state->folder, &held) == 0 &&
               (named.st_dev != held.st_dev || named.st_ino != held.st_ino)) {
        return FOLDER_REPLACED;
    }
    if (faccessat(state->folder, IDENTITIES_FILE, F_OK, 0) != 0 && errno == ENOENT)
        return FOLDER_EMPTIED;
    return faccessat(state->folder, ".", W_OK, 0) == 0 ? FOLDER_SOUND : FOLDER_READ_ONLY;
}

const char *folder_describe(enum folder_condition condition)
{
    static const char *const clauses[] = {
        [FOLDER_GONE] = "was deleted or moved, and a restart would make a new identity; put it "
                        "back, or restore it from a backup",
        [FOLDER_REPLACED] = "was replaced by another; put the old one back, or restart the daemon "
                            "to use the new one",
        [FOLDER_EMPTIED] = "has lost its file " IDENTITIES_FILE "; restore that from a backup",
        [FOLDER_READ_ONLY] = "is read-only, so commands cannot change peers or identities; check "
                             "its mount and its mode",
    };

    return clauses[condition];
}

static bool same_address(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Whether the copy has exactly the host's identities, in their order, and its cards from `peer
 * add`. */
static bool stores_the_same(const struct host *host, const struct host *copy)
{
    size_t added = 0;

    if (identities_count(copy) != identities_count(host))
        return false;
    for (size_t i = 0; i < identities_count(host); i++)
        if (identities_find(copy, identities_at(host, i)->card->fingerprint) !=
            identities_at(copy, i))
            return false;
    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));) {
        if (peer->roster.line)
            continue;
        const struct peer *twin = peers_find_fingerprint(copy, peer->card->fingerprint);
        if (!twin || !same_address(twin->address, peer->address))
            return false;
        added++;
    }
    return peers_count_cards(copy) == added;
}

/* A folder that was restored from an up-to-date backup is as good as the old one. */
static bool adopt_replacement(struct host *host)
{
    struct host *copy = host_new(host->config);
    struct error ignored;
    bool ok = copy && state_open(&copy->state, host->state.path, false, &ignored) &&
              identity_file_load(copy, &ignored) && identities_count(copy) &&
              peer_files_load(copy, &ignored) && stores_the_same(host, copy) &&
              state_adopt(&host->state, &copy->state, &ignored);

    host_free(copy);
    if (ok)
        host->folder->may_be_stale = true;
    return ok;
}

/* A write must not go to a folder that the next start will not read, or to one that has lost its
 * identity. A deletion may go there, since it revokes a peer. But if another folder has taken this
 * one's place, the file could live on in that one, so the deletion is refused too. */
static bool check_in_place(struct change *change, bool deletes)
{
    struct host *host = change->host;
    enum folder_condition condition = folder_inspect(host);

    if (condition == FOLDER_SOUND || condition == FOLDER_READ_ONLY ||
        (condition == FOLDER_REPLACED ? adopt_replacement(host) : deletes))
        return true;
    return FAIL(&change->error, 0, "the state folder %s %s", host->state.path,
                folder_describe(condition));
}

static bool write_file(struct change *change)
{
    const struct state *state = &change->host->state;
    const struct folder *folder = change->host->folder;

    if (!check_in_place(change, !change->file.bytes))
        return false;
    if (change->file.bytes)
        return state_write(state, folder->file_name, folder->kind, &change->file, &change->error);
    if (!state_remove(state, folder->file_name, &change->error))
        return false;
    state_sync(state, folder->file_name);
    return true;
}

bool folder_write(struct change *change, const char *name, enum state_kind kind, change_step *next)
{
    struct folder *folder = change->host->folder;

    snprintf(folder->file_name, sizeof folder->file_name, "%s", name);
    folder->kind = kind;
    return change_run(change, write_file, next);
}

void folder_note_failure(struct host *host, const struct error *error, size_t size)
{
    if (!host->folder->write_failed)
        log_error("%s", error->text);
    host->folder->write_failed = true;
    host->folder->failure = *error;
    host->folder->failed_size = size;
    host->folder->next_trial = host->ticks + TICKS_BETWEEN_TRIALS;
}

static void note_success(struct host *host)
{
    if (host->folder->write_failed)
        log_info("the state folder %s can be written again", host->state.path);
    host->folder->write_failed = false;
}

bool folder_written(struct change *change)
{
    if (!change->worked)
        folder_note_failure(change->host, &change->error, change->file.size);
    else if (change->file.bytes) /* A deletion works on a full disk too. */
        note_success(change->host);
    state_file_free(&change->file);
    return change->worked;
}

static bool write_trial(struct change *change)
{
    const struct host *host = change->host;

    return check_in_place(change, false) &&
           state_try_write(&host->state, host->folder->failed_size, &change->error);
}

static bool end_trial(struct change *change)
{
    struct host *host = change->host;

    if (change->worked)
        note_success(host);
    host->folder->next_trial = host->ticks + TICKS_BETWEEN_TRIALS;
    return true;
}

static bool begin_trial(struct change *change)
{
    return change_run(change, write_trial, end_trial);
}

/* Writes what is in force, and may be missing from the folder. */
static void catch_up(struct host *host)
{
    if (atomic_exchange(&host->folder->may_be_stale, false)) {
        blocks_outdate(host);
        own_endorsements_store_again(host);
    }
    blocks_save(host);
}

void folder_tick(struct host *host)
{
    enum folder_condition condition = folder_inspect(host);

    if (condition != host->folder->logged && condition != FOLDER_SOUND)
        log_warning("the state folder %s %s", host->state.path, folder_describe(condition));
    host->folder->logged = condition;
    if (condition == FOLDER_GONE || condition == FOLDER_EMPTIED)
        host->folder->may_be_stale = true;
    if (condition == FOLDER_SOUND && !host->folder->write_failed && !changes_are_busy(host))
        catch_up(host);
    if ((host->folder->write_failed || condition == FOLDER_REPLACED) && !changes_are_busy(host) &&
        host->ticks >= host->folder->next_trial) {
        struct change *trial = change_new(host, sizeof *trial, NULL, NULL);

        if (trial)
            change_queue(trial, begin_trial);
    }
}
