/* The state folder: small files, each versioned, checksummed and replaced atomically.
 * docs/configuration.md gives the formats. */
#ifndef ISOKEX_TRUST_STATE_H
#define ISOKEX_TRUST_STATE_H

#include "crypto/suite/hash.h"
#include "daemon/util/error.h"

enum state_kind {
    STATE_IDENTITIES = 'I',
    STATE_PEER = 'P',
    STATE_PAIRS = 'S',
    STATE_BLOCKS = 'B',
    STATE_ENDORSEMENTS = 'E',
    STATE_REMOVED_SUITE = 'R',
};

struct state {
    const char *path; /* Borrowed. */
    int folder;       /* -1 if it is not open. */
    bool writable;
};

/* If `writable`, creates the folder and locks it. Otherwise changes nothing, and a folder that does
 * not exist reads as empty. Call state_close even after a failure. */
bool state_open(struct state *state, const char *path, bool writable, struct error *error);

/* Locks `other`, which was opened for reading, and makes `state` use that folder from now on. */
bool state_adopt(const struct state *state, struct state *other, struct error *error);

void state_close(struct state *state);

/* A whole file, in memory from secret_alloc. Zero the struct before its first use. */
struct state_file {
    uint8_t *bytes;
    size_t capacity;
    size_t size; /* Of the body. */
};

typedef bool state_parser(void *context, const char *name, struct span body, struct error *error);

/* Checks the file, and has its body parsed. A file that is not there is no failure. */
bool state_load(const struct state *state, const char *name, enum state_kind kind,
                state_parser *parse, void *context, struct error *error);

/* Says that the named file is damaged, why, and what to do. Returns false. */
bool state_damaged(const struct state *state, const char *name, enum state_kind kind,
                   const char *cause, struct error *error);

/* Makes room for a body of at most this size, which state_append then fills. */
bool state_reserve(struct state_file *file, size_t body_size, struct error *error);
void state_append(struct state_file *file, const void *bytes, size_t size);

/* A body size for this many records, rounded up to a power of two of them. Freed secret memory
 * serves only blocks of the same size again, so a file that grows a record at a time needs this. */
size_t state_room_for(size_t records, size_t record_size);

/* After a crash or a failure the folder holds the old file or the new one, whole. The error of a
 * failure ends in STATE_UNCHANGED. */
#define STATE_UNCHANGED "; nothing was changed"
bool state_write(const struct state *state, const char *name, enum state_kind kind,
                 struct state_file *file, struct error *error);

/* Whether a file with a body of this size could be written now. Leaves nothing behind. */
bool state_try_write(const struct state *state, size_t body_size, struct error *error);

/* Succeeds if there is no such file. Call state_sync to make the removal survive a power cut. */
bool state_remove(const struct state *state, const char *name, struct error *error);
void state_sync(const struct state *state, const char *name);

void state_file_free(struct state_file *file);

/* Calls visit with each name in the folder that has this ending, until it returns false. */
bool state_list(const struct state *state, const char *ending,
                bool (*visit)(void *context, const char *name, struct error *error), void *context,
                struct error *error);

#endif
