#include "daemon/config/line_reader.h"

#include "common/text.h"
#include "daemon/util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\f\v"
#define BLOCK_BYTES ((size_t)1 << 16)

/* Byte-order marks. */
#define UTF8 "\xef\xbb\xbf"
#define UTF16_LE "\xff\xfe"
#define UTF16_BE "\xfe\xff"

ptrdiff_t read_fully(int descriptor, void *bytes, size_t size)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got = read(descriptor, (uint8_t *)bytes + done, size - done);

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got < 0 ? 0 : (size_t)got;
    }
    return (ptrdiff_t)done;
}

static bool check_file(const struct text *text, size_t max_size, struct error *error)
{
    const char *path = text->path;
    mode_t mode = text->status.st_mode;

    /* A device reads as empty, for the sake of /dev/null. A pipe would not survive a reload. */
    if (!S_ISREG(mode) && !S_ISCHR(mode))
        return FAIL(error, 0, "%s is %s; name a file", path,
                    S_ISDIR(mode) ? "a folder" : "a pipe or a device");
    if ((uintmax_t)text->status.st_size > max_size)
        return FAIL(error, 0, "%s is larger than %zu bytes; is it the right file?", path, max_size);
    if (S_ISREG(mode) && (mode & S_IWOTH))
        log_warning("anyone may change %s, and so decide who gets keys; run: chmod o-w %s", path,
                    path);
    return true;
}

bool text_adopt(struct text *text, const char *path, int file, size_t max_size, struct error *error)
{
    char start[3] = "";

    *text = (struct text){.path = path, .file = file};
    bool ok = (file >= 0 && fstat(file, &text->status) == 0 &&
               (!S_ISREG(text->status.st_mode) || pread(file, start, 2, 0) >= 0)) ||
              FAIL(error, 0, "cannot read %s: %s", path, strerror(errno));
    text->mark = !strcmp(start, UTF16_LE) ? UTF16_LE : !strcmp(start, UTF16_BE) ? UTF16_BE : UTF8;
    if (ok && check_file(text, max_size, error))
        return true;
    text_close(text);
    return false;
}

bool text_open(struct text *text, const char *path, size_t max_size, struct error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    return text_adopt(text, path, file, max_size, error);
}

/* The size of the whole lines at the start. A CR at the very end may be half of a CRLF. */
static size_t whole_lines(const struct text *text, const uint8_t *bytes, size_t size)
{
    size_t unit = strcmp(text->mark, UTF8) ? 2 : 1, low = !strcmp(text->mark, UTF16_BE);

    for (size_t end = size - size % unit; end > 0; end -= unit) {
        const uint8_t *last = bytes + end - unit;

        if ((unit == 1 || !last[!low]) && (last[low] == '\n' || (last[low] == '\r' && end < size)))
            return end;
    }
    return 0;
}

/* Reads on to the end of a line. The block starts with a byte-order mark, so that it decodes alone.
 * Returns its size, or 0 after a failure. */
static size_t read_block(struct text *text, struct error *error)
{
    size_t left = (size_t)(text->status.st_size - text->offset), mark = strlen(text->mark);

    for (size_t wanted = BLOCK_BYTES;; wanted *= 2) {
        size_t size = wanted < left ? wanted : left;

        free(text->block);
        text->block = malloc(mark + size + 1);
        if (!text->block)
            return FAIL(error, 0, "%s: out of memory", text->path);
        uint8_t *bytes = mempcpy(text->block, text->mark, mark);
        ptrdiff_t got = lseek(text->file, text->offset, SEEK_SET) < 0
                            ? -1
                            : read_fully(text->file, bytes, size);
        if (got < 0)
            return FAIL(error, 0, "cannot read %s: %s", text->path, strerror(errno));
        if ((size_t)got < wanted) {
            text->offset = text->status.st_size;
            return mark + (size_t)got;
        }
        if ((size = whole_lines(text, bytes, size))) {
            text->offset += (off_t)size;
            return mark + size;
        }
    }
}

static bool next_block(struct text *text, struct error *error)
{
    size_t size = read_block(text, error);
    const char *cause;

    if (!size)
        return false;
    size_t line = text_decode(&text->block, size, INVISIBLE_DROPPED, &cause);
    if (line)
        return FAIL(error, 0, "%s:%zu: %s", text->path, text->line + line, cause);
    text->rest = text->block;
    return true;
}

static char *next_raw_line(struct text *text)
{
    while (!text->rest || !*text->rest) {
        text->rest = NULL;
        if (text->failed || text->offset == text->status.st_size)
            return NULL;
        text->failed = !next_block(text, &text->failure);
    }
    text->line++;
    return strsep(&text->rest, "\n");
}

bool text_check_end(const struct text *text, struct error *error)
{
    const struct stat *before = &text->status;
    struct stat now;

    if (S_ISREG(before->st_mode) && fstat(text->file, &now) == 0 &&
        (now.st_size != before->st_size || now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != before->st_mtim.tv_nsec))
        return FAIL(error, 0, "%s was written to while it was being read; try again", text->path);
    if (text->failed)
        *error = text->failure;
    return !text->failed;
}

void text_rewind(struct text *text)
{
    text->offset = 0;
    text->line = 0;
    text->rest = NULL;
}

char *trim(char *string)
{
    char *end = string + strlen(string);

    while (end > string && strchr(BLANKS, end[-1]))
        *--end = '\0';
    return string + strspn(string, BLANKS);
}

static void cut_comment(char *line)
{
    for (char *mark = line; (mark = strpbrk(mark, "#;")); mark++) {
        if (mark == line || strchr(BLANKS, mark[-1])) {
            *mark = '\0';
            return;
        }
    }
}

char *text_next_line(struct text *text)
{
    for (char *raw; (raw = next_raw_line(text));) {
        cut_comment(raw);
        char *line = trim(raw);
        text->indented = line != raw;
        if (*line)
            return line;
    }
    return NULL;
}

bool text_blame(const struct text *text, unsigned line, struct error *error)
{
    error_prefix(error, "%s:%u: ", text->path, line);
    return false;
}

void text_close(struct text *text)
{
    if (text->path && text->file >= 0)
        close(text->file);
    free(text->block);
    *text = (struct text){0};
}
