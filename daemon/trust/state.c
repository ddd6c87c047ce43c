#include "daemon/trust/state.h"

#include "common/file.h"
#include "daemon/util/log.h"
#include "daemon/util/secret.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file is: "isokex", a zero, the kind, le32(version), le32(size of the body), the body,
 * BLAKE2b-256. */
#define MAGIC "isokex"
#define KIND_AT 7
#define VERSION_AT 8
#define SIZE_AT 12
#define HEADER_BYTES 16
#define CHECKSUM_BYTES 32
#define FORMAT_VERSION 1
#define LARGEST_FILE ((size_t)1 << 29)

/* The temporary file of every write. One name will do: the folder's lock admits one writer. */
#define UNFINISHED "unfinished"

#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._-"

/* Sets *found for any entry but the daemon's socket, which by default may be in this folder and is
 * bound before the folder is opened. */
static bool note_entry(void *found, const char *name, struct error *error)
{
    (void)error;
    *(bool *)found |= strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
                      strncmp(name, "isokex.sock", strlen("isokex.sock")) != 0;
    return true;
}

struct shell_word {
    char text[256];
};

/* The folder's path, for a command that can be pasted into a shell. */
static struct shell_word quote_path(const struct state *state)
{
    const char *path = state->path;
    bool is_plain = !path[strspn(path, PLAIN_CHARACTERS)];
    struct shell_word word;

    if (strchr(path, '\'') || strlen(path) + 3 > sizeof word.text)
        return (struct shell_word){"THAT_FOLDER"};
    snprintf(word.text, sizeof word.text, is_plain ? "%s" : "'%s'", path);
    return word;
}

/* Adds to the error a command that repairs the mode of every file. Kubernetes' fsGroup opens the
 * files to the group whenever a pod starts, so there the command must be repeated. */
static bool refuse_mode(const struct state *state, struct error *error)
{
    const struct error trouble = *error;

    return FAIL(error, 0,
                "%s; run: chmod -R go= %s (under Kubernetes' fsGroup, before every start)",
                trouble.text, quote_path(state).text);
}

static bool check_folder(const struct state *state, struct error *error)
{
    struct stat status;
    bool in_use = false;

    if (fstat(state->folder, &status) != 0)
        return FAIL(error, 0, "cannot read %s: %s", state->path, strerror(errno));
    if (state->writable && status.st_uid != geteuid())
        return FAIL(error, 0,
                    "the state folder %s belongs to uid %u, but this is uid %u; run isokexd as its "
                    "owner, or chown it; or, if it is the top of a volume, give a folder inside "
                    "it: --state %s/isokex",
                    state->path, status.st_uid, geteuid(), quote_path(state).text);
    if (!state_list(state, "", note_entry, &in_use, error))
        return false;
    /* Only an empty folder is made private. One with files in it may be a shared folder such as
     * /tmp, named by mistake. */
    if (!in_use) {
        if (state->writable && fchmod(state->folder, 0700) != 0)
            return FAIL(error, 0, "cannot make %s private: %s", state->path, strerror(errno));
        if (state->writable && !folder_sync(state->folder, ".."))
            log_debug("cannot sync the parent of %s: %s", state->path, strerror(errno));
    } else if (status.st_mode & (S_IWGRP | S_IWOTH)) {
        error_set(error, 0, "others may change the state folder %s (mode %04o)", state->path,
                  status.st_mode & 07777);
        return refuse_mode(state, error);
    }
    return true;
}

static bool take_folder(const struct state *state, struct error *error)
{
    if (flock(state->folder, LOCK_EX | LOCK_NB) == 0)
        return check_folder(state, error) && state_remove(state, UNFINISHED, error);
    if (errno != EWOULDBLOCK)
        return FAIL(error, 0, "cannot lock the state folder %s: %s", state->path, strerror(errno));
    return FAIL(error, 0,
                "another isokexd is already running on the state folder %s; stop it, or give this "
                "one its own --state and --socket",
                state->path);
}

bool state_open(struct state *state, const char *path, bool writable, struct error *error)
{
    *state = (struct state){.path = path, .folder = -1, .writable = writable};
    if (writable && !folder_create(path, 0700, 0700))
        return FAIL(error, 0, "cannot create the state folder %s: %s; choose another with --state",
                    path, strerror(errno));
    state->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (state->folder < 0)
        return (!writable && errno == ENOENT) ||
               FAIL(error, 0, "cannot open the state folder %s: %s", path, strerror(errno));
    return writable ? take_folder(state, error) : check_folder(state, error);
}

bool state_adopt(const struct state *state, struct state *other, struct error *error)
{
    other->writable = true;
    /* The descriptor keeps its number, since another thread may be using it. */
    return take_folder(other, error) &&
           (dup3(other->folder, state->folder, O_CLOEXEC) >= 0 ||
            FAIL(error, 0, "cannot open the state folder %s: %s", state->path, strerror(errno)));
}

void state_close(struct state *state)
{
    if (state->folder >= 0)
        close(state->folder);
    state->folder = -1;
}

bool state_list(const struct state *state, const char *ending,
                bool (*visit)(void *context, const char *name, struct error *error), void *context,
                struct error *error)
{
    if (state->folder < 0)
        return true;
    int descriptor = openat(state->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
    const struct dirent *entry;
    bool ok = true;

    while (listing && ok && (errno = 0, entry = readdir(listing))) {
        size_t length = strlen(entry->d_name);

        if (length > strlen(ending) && !strcmp(entry->d_name + length - strlen(ending), ending))
            ok = visit(context, entry->d_name, error);
    }
    if (ok && (!listing || errno))
        ok = FAIL(error, 0, "cannot list %s: %s", state->path, strerror(errno));
    if (listing)
        closedir(listing);
    else if (descriptor >= 0)
        close(descriptor);
    return ok;
}

bool state_reserve(struct state_file *file, size_t body_size, struct error *error)
{
    file->size = 0;
    file->capacity = HEADER_BYTES + body_size + CHECKSUM_BYTES;
    file->bytes = secret_alloc(file->capacity);
    return file->bytes || FAIL(error, 0, "out of memory");
}

size_t state_room_for(size_t records, size_t record_size)
{
    size_t room = 16;

    while (room < records)
        room *= 2;
    return room * record_size;
}

void state_append(struct state_file *file, const void *bytes, size_t size)
{
    assert(HEADER_BYTES + file->size + size + CHECKSUM_BYTES <= file->capacity);
    memcpy(file->bytes + HEADER_BYTES + file->size, bytes, size);
    file->size += size;
}

void state_file_free(struct state_file *file)
{
    secret_free(file->bytes, file->capacity);
    *file = (struct state_file){0};
}

static void checksum(uint8_t sum[CHECKSUM_BYTES], const struct state_file *file)
{
    crypto_generichash(sum, CHECKSUM_BYTES, file->bytes, HEADER_BYTES + file->size, NULL, 0);
}

bool state_damaged(const struct state *state, const char *name, enum state_kind kind,
                   const char *cause, struct error *error)
{
    const char *cure = "restore it from a backup, or move the folder away to start as a new host";

    if (kind == STATE_PEER)
        cure = "restore it from a backup, or delete it and add the peer again";
    if (kind == STATE_BLOCKS)
        cure = "restore it from a backup, or delete it and block each name again";
    if (kind == STATE_ENDORSEMENTS)
        cure = "delete it, and run `isokex endorse` again";
    if (kind == STATE_PAIRS)
        cure = "it is only a cache, so delete it";
    return FAIL(error, 0, "%s/%s is damaged: %s; %s", state->path, name, cause, cure);
}

/* NULL, or what is wrong with the header or the checksum. These are the same in every version of
 * the format, so damage can be told from a newer version. */
static const char *find_flaw(const struct state_file *file, enum state_kind kind)
{
    uint8_t sum[CHECKSUM_BYTES];

    if (memcmp(file->bytes, MAGIC, sizeof MAGIC) != 0)
        return "it is not a state file of isokex";
    if (load_le32(file->bytes + SIZE_AT) != file->size)
        return load_le32(file->bytes + SIZE_AT) > file->size ? "it is cut short" : "it is too long";
    checksum(sum, file);
    if (sodium_memcmp(sum, file->bytes + HEADER_BYTES + file->size, sizeof sum) != 0)
        return "its checksum is wrong";
    if (file->bytes[KIND_AT] != kind)
        return "it is another kind of state file";
    return load_le32(file->bytes + VERSION_AT) == 0 ? "its version is 0" : NULL;
}

static bool check_access(const struct state *state, const char *name, enum state_kind kind,
                         const struct stat *status, struct error *error)
{
    bool is_secret = kind == STATE_IDENTITIES || kind == STATE_PAIRS;

    if (!S_ISREG(status->st_mode))
        return state_damaged(state, name, kind, "it is not a file", error);
    if (state->writable && status->st_uid != geteuid() && status->st_uid != 0)
        return FAIL(error, 0, "%s/%s belongs to another user (uid %u); run: chown %u %s/%s",
                    state->path, name, status->st_uid, geteuid(), quote_path(state).text, name);
    if (!(status->st_mode & (is_secret ? 077 : 022)))
        return true;
    error_set(error, 0, "others may %s %s/%s (mode %04o)%s",
              is_secret && (status->st_mode & 044) ? "read" : "change", state->path, name,
              status->st_mode & 07777, is_secret ? ", which holds secret keys" : "");
    return refuse_mode(state, error);
}

static bool read_checked(const struct state *state, int descriptor, const char *name,
                         enum state_kind kind, struct state_file *file, struct error *error)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return FAIL(error, 0, "cannot read %s/%s: %s", state->path, name, strerror(errno));
    if (!check_access(state, name, kind, &status, error))
        return false;
    if (status.st_size < HEADER_BYTES + CHECKSUM_BYTES)
        return state_damaged(state, name, kind, status.st_size ? "it is cut short" : "it is empty",
                             error);
    if ((uintmax_t)status.st_size > LARGEST_FILE)
        return state_damaged(state, name, kind, "it is too long", error);

    size_t body_size = (size_t)status.st_size - HEADER_BYTES - CHECKSUM_BYTES;
    if (!state_reserve(file, body_size, error))
        return false;
    file->size = body_size;
    if (file_read(descriptor, file->bytes, file->capacity) < 0)
        return FAIL(error, 0, "cannot read %s/%s: %s", state->path, name, strerror(errno));

    const char *flaw = find_flaw(file, kind);
    uint32_t version = load_le32(file->bytes + VERSION_AT);
    if (flaw)
        return state_damaged(state, name, kind, flaw, error);
    if (version > FORMAT_VERSION)
        return FAIL(error, 0,
                    "%s/%s was written by a newer isokex (format version %u, and this one reads "
                    "%d); upgrade isokex",
                    state->path, name, version, FORMAT_VERSION);
    return true;
}

bool state_load(const struct state *state, const char *name, enum state_kind kind,
                state_parser *parse, void *context, struct error *error)
{
    struct state_file file = {0};
    struct stat link;
    if (state->folder < 0)
        return true;
    int descriptor = openat(state->folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0 && errno != ENOENT)
        return FAIL(error, 0, "cannot read %s/%s: %s", state->path, name, strerror(errno));
    if (descriptor < 0)
        return fstatat(state->folder, name, &link, AT_SYMLINK_NOFOLLOW) != 0 ||
               state_damaged(state, name, kind, "it is a link to nothing", error);

    bool ok = read_checked(state, descriptor, name, kind, &file, error);
    close(descriptor);
    ok = ok && parse(context, name, SPAN(file.bytes + HEADER_BYTES, file.size), error);
    state_file_free(&file);
    return ok;
}

/* A failure is only logged: the folder has already changed, so the caller must go on and change the
 * daemon's memory to match. */
void state_sync(const struct state *state, const char *name)
{
    if (fsync(state->folder) != 0)
        log_warning("the change to %s/%s may not survive a power cut: %s", state->path, name,
                    strerror(errno));
}

bool state_write(const struct state *state, const char *name, enum state_kind kind,
                 struct state_file *file, struct error *error)
{
    memcpy(file->bytes, MAGIC, sizeof MAGIC);
    file->bytes[KIND_AT] = kind;
    store_le(file->bytes + VERSION_AT, 4, FORMAT_VERSION);
    store_le(file->bytes + SIZE_AT, 4, file->size);
    checksum(file->bytes + HEADER_BYTES + file->size, file);

    int cause = file_replace(state->folder, name, UNFINISHED, file->bytes,
                             HEADER_BYTES + file->size + CHECKSUM_BYTES);
    if (cause)
        return FAIL(error, 0, "cannot write %s/%s: %s" STATE_UNCHANGED, state->path, name,
                    strerror(cause));
    state_sync(state, name);
    return true;
}

bool state_try_write(const struct state *state, size_t body_size, struct error *error)
{
    struct state_file zeros;

    if (!state_reserve(&zeros, body_size, error))
        return false;
    int cause = file_create(state->folder, UNFINISHED, zeros.bytes, zeros.capacity);
    unlinkat(state->folder, UNFINISHED, 0);
    state_file_free(&zeros);
    return !cause || FAIL(error, 0, "cannot write in %s: %s", state->path, strerror(cause));
}

bool state_remove(const struct state *state, const char *name, struct error *error)
{
    if (unlinkat(state->folder, name, 0) == 0)
        return true;
    /* On a read-only file system, unlink fails with EROFS even if there is no such file. */
    int cause = errno;
    return (faccessat(state->folder, name, F_OK, 0) != 0 && errno == ENOENT) ||
           FAIL(error, 0, "cannot delete %s/%s: %s", state->path, name, strerror(cause));
}
