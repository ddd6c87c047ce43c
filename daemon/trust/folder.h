/* The state folder under a running daemon: writing to it, and noticing when that cannot work. */
#ifndef ISOKEX_TRUST_FOLDER_H
#define ISOKEX_TRUST_FOLDER_H

#include "daemon/trust/change.h"

enum folder_condition {
    FOLDER_SOUND,
    FOLDER_GONE,
    FOLDER_REPLACED,
    FOLDER_EMPTIED,
    FOLDER_READ_ONLY,
};

struct folder *folder_new(void);

/* Takes a few system calls, and writes nothing. */
enum folder_condition folder_inspect(const struct host *host);

/* What follows "the state folder" in a sentence. Needs a condition other than FOLDER_SOUND. */
const char *folder_describe(enum folder_condition condition);

/* For a step: stores change->file under this name, or deletes that file if change->file has no
 * bytes, and goes on to `next`. Returns true. */
bool folder_write(struct change *change, const char *name, enum state_kind kind, change_step *next);

/* For that next step: whether it worked. If not, it calls folder_note_failure. */
bool folder_written(struct change *change);

/* Logs the error, and makes `health` fail until a write of this size has worked. */
void folder_note_failure(struct host *host, const struct error *error, size_t size);

/* That error, or NULL if a write has worked since. */
const struct error *folder_failure(const struct host *host);

/* Logs a new condition, and now and then tries whether a folder in trouble has recovered.
 * Once it has, writes the blocks and the endorsements to it. */
void folder_tick(struct host *host);

#endif
