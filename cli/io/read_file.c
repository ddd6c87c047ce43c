#include "cli/io/read_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/io/report.h"
#include "common/file.h"
#include "common/text.h"

/* Room for 10,000 of the largest cards. */
#define MAX_TEXT_SIZE (64 << 20)

/* realloc would leave an unwiped copy of a secret key behind. */
static bool grow(struct blob *blob)
{
    struct blob larger;
    if (!blob_allocate(&larger, 2 * blob->capacity + 8192))
        return false;
    larger.size = blob->size;
    if (blob->bytes)
        memcpy(larger.bytes, blob->bytes, blob->size);
    blob_free(blob);
    *blob = larger;
    return true;
}

/* Returns 0 or an errno. */
static int read_all(struct blob *blob, int fd, size_t limit)
{
    while (blob->size <= limit) {
        if (!grow(blob))
            return ENOMEM;
        size_t room = blob->capacity - blob->size - 1;
        ptrdiff_t size = file_read(fd, blob->bytes + blob->size, room);
        if (size < 0)
            return errno;
        blob->size += (size_t)size;
        if ((size_t)size < room && blob->size <= limit)
            return 0;
    }
    return EFBIG;
}

bool load_file(struct cli *cli, struct blob *blob, const char *path, size_t limit)
{
    *blob = (struct blob){0};
    bool is_stdin = strcmp(path, "-") == 0;
    if (is_stdin && isatty(STDIN_FILENO))
        notice("reading from the terminal: paste, then press Enter and Ctrl-D");
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? errno : read_all(blob, fd, limit);
    if (fd >= 0 && !is_stdin)
        close(fd);
    if (error == EFBIG)
        return fail(cli, "cannot read %s: %s; the limit is %zu KiB", path, strerror(error),
                    limit >> 10);
    if (error)
        return fail(cli, "cannot read %s: %s", path, strerror(error));
    return blob->size || fail(cli, "%s is empty", is_stdin ? "the input" : path);
}

static bool decode(struct cli *cli, struct blob *text, const char *path)
{
    char *content = (char *)text->bytes;
    const char *cause;
    size_t line = text_decode(&content, text->size, text_encoding(content, text->size),
                              INVISIBLE_AS_SPACE, &cause);
    size_t size = strlen(content);
    *text = (struct blob){(uint8_t *)content, size, size + 1};
    return !line || fail(cli, "%s:%zu: %s", path, line, cause);
}

bool load_text(struct cli *cli, struct blob *text, const char *path)
{
    return load_file(cli, text, path, MAX_TEXT_SIZE) && decode(cli, text, path);
}

bool load_settings(struct cli *cli, struct blob *text, const char *path, size_t limit)
{
    *text = (struct blob){0};
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    bool special = fd >= 0 && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode);
    int error = fd < 0 ? errno : special ? 0 : read_all(text, fd, limit);
    if (fd >= 0)
        close(fd);
    if (special)
        return fail(cli, "%s is not a plain file; give one that a reload can read again", path);
    if (error == EFBIG)
        return fail(cli, "%s is larger than the limit of %zu KiB; shorten it", path, limit >> 10);
    return error ? fail(cli, "cannot read %s: %s", path, strerror(error)) : decode(cli, text, path);
}
