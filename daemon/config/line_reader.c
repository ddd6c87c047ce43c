#include "daemon/config/line_reader.h"

#include "common/file.h"
#include "daemon/util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\f\v"
#define BLOCK_BYTES ((size_t)1 << 16)

static bool check_file(const struct text *text, size_t max_size, struct error *error)
{
    const char *path = text->path;
    mode_t mode = text->status.st_mode;

    /* A character device counts as empty, so that /dev/null works. A pipe is refused, since a
     * reload could not read it again. */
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
    uint8_t start[2] = {0};

    *text = (struct text){.path = path, .file = file};
    bool ok = (file >= 0 && fstat(file, &text->status) == 0 &&
               (!S_ISREG(text->status.st_mode) || pread(file, start, sizeof start, 0) >= 0)) ||
              FAIL(error, 0, "cannot read %s: %s", path, strerror(errno));
    text->encoding = text_encoding(start, sizeof start);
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

/* The size of the block up to its last line end, or 0. A CR at the very end does not count, since
 * an LF may follow it. */
static size_t whole_lines(const struct text *text, size_t size)
{
    size_t unit = TEXT_UNIT_BYTES(text->encoding);

    for (size_t end = size - size % unit; end > 0; end -= unit) {
        uint64_t last = text_unit_at((uint8_t *)text->block + end - unit, text->encoding);

        if (last == '\n' || (last == '\r' && end < size))
            return end;
    }
    return 0;
}

/* Reads a block of whole lines, or the rest of the file. A long line makes the block larger. */
static bool read_block(struct text *text, size_t *size, struct error *error)
{
    size_t left = (size_t)(text->status.st_size - text->offset);

    for (size_t wanted = BLOCK_BYTES;; wanted *= 2) {
        *size = wanted < left ? wanted : left;
        free(text->block);
        text->block = malloc(*size + 1);
        if (!text->block)
            return FAIL(error, 0, "%s: out of memory", text->path);
        ptrdiff_t got = lseek(text->file, text->offset, SEEK_SET) < 0
                            ? -1
                            : file_read(text->file, text->block, *size);
        if (got < 0)
            return FAIL(error, 0, "cannot read %s: %s", text->path, strerror(errno));
        bool is_last = (size_t)got < wanted;

        *size = is_last ? (size_t)got : whole_lines(text, wanted);
        text->offset = is_last ? text->status.st_size : text->offset + (off_t)*size;
        if (is_last || *size > 0)
            return true;
    }
}

static bool next_block(struct text *text, struct error *error)
{
    const char *cause;
    size_t size;

    if (!read_block(text, &size, error))
        return false;
    size_t line = text_decode(&text->block, size, text->encoding, INVISIBLE_DROPPED, &cause);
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
