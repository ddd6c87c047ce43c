#include "daemon/host/text.h"

#include "daemon/util/list.h"
#include "daemon/util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\f\v"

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

static char *put_utf8(char *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    *out++ = (char)(leads[more] | point >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

/* Writes at most three bytes for every two. Returns how many. */
static size_t from_utf16(char *output, const uint8_t *bytes, size_t size)
{
    size_t high = bytes[0] == 0xff;
    char *out = output;
    uint32_t lead = 0;

    for (size_t i = 2; i + 1 < size; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + high] << 8 | bytes[i + 1 - high];

        if (unit >> 10 == 0x36) {
            lead = 0x10000 + ((unit & 0x3ff) << 10);
            continue;
        }
        out = put_utf8(out, lead && unit >> 10 == 0x37 ? lead | (unit & 0x3ff) : unit);
        lead = 0;
    }
    return (size_t)(out - output);
}

/* What editors, mailers and web pages slip in. A byte-order mark may open any line of files that
 * were joined with cat. */
static const struct {
    const char *bytes;
    char replacement;
} stand_ins[] = {
    {"\r\n", '\n'},         {"\r", '\n'},           {"\xc2\xa0", ' '},
    {"\xe2\x80\xaf", ' '},  {"\xe2\x80\x9c", '"'},  {"\xe2\x80\x9d", '"'},
    {"\xe2\x80\x8b", '\0'}, {"\xef\xbb\xbf", '\0'}, {"\x1a", '\0'},
};

static void replace_stand_ins(char *content)
{
    char *out = content;

    for (const char *in = content; *in;) {
        size_t plain = strcspn(in, "\r\x1a\xc2\xe2\xef"), i = 0;

        memmove(out, in, plain);
        in += plain;
        out += plain;
        while (i < COUNT_OF(stand_ins) &&
               strncmp(in, stand_ins[i].bytes, strlen(stand_ins[i].bytes)) != 0)
            i++;
        if (i < COUNT_OF(stand_ins)) {
            in += strlen(stand_ins[i].bytes);
            if (stand_ins[i].replacement)
                *out++ = stand_ins[i].replacement;
        } else if (*in) {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

static bool is_utf16(const uint8_t *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

bool text_adopt(struct text *text, const char *path, char *content, size_t size,
                struct error *error)
{
    if (content && is_utf16((const uint8_t *)content, size)) {
        char *wide = content;

        content = malloc(size / 2 * 3 + 1);
        if (content)
            size = from_utf16(content, (const uint8_t *)wide, size);
        free(wide);
    }
    if (!content)
        return FAIL(error, 0, "%s: out of memory", path);
    content[size] = '\0';
    bool has_nul = strlen(content) != size;
    replace_stand_ins(content);
    *text = (struct text){.path = path, .content = content, .rest = content};
    if (!has_nul)
        return true;

    unsigned line = 1;
    for (const char *at = content; (at = strchr(at, '\n')); at++)
        line++;
    text_close(text);
    return FAIL(error, 0, "%s:%u: a NUL byte: this is not text; save the file as UTF-8", path,
                line);
}

static bool read_text(struct text *text, int file, const char *path, size_t max_size,
                      struct error *error)
{
    struct stat status;

    if (fstat(file, &status) != 0)
        return FAIL(error, 0, "cannot read %s: %s", path, strerror(errno));
    /* A device reads as empty, for the sake of /dev/null. A pipe would not survive a reload. */
    if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode))
        return FAIL(error, 0, "%s is %s; name a file", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    if ((uintmax_t)status.st_size > max_size)
        return FAIL(error, 0, "%s is larger than %zu bytes; is it the right file?", path, max_size);
    if (S_ISREG(status.st_mode) && (status.st_mode & S_IWOTH))
        log_warning("anyone may change %s, and so decide who gets keys; run: chmod o-w %s", path,
                    path);

    char *content = malloc((size_t)status.st_size + 1);
    ptrdiff_t size = content ? read_fully(file, content, (size_t)status.st_size) : 0;
    if (size < 0) {
        error_set(error, 0, "cannot read %s: %s", path, strerror(errno));
        free(content);
        return false;
    }
    return text_adopt(text, path, content, (size_t)size, error);
}

bool text_open(struct text *text, const char *path, size_t max_size, struct error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (file < 0)
        return FAIL(error, 0, "cannot read %s: %s", path, strerror(errno));
    bool ok = read_text(text, file, path, max_size, error);
    close(file);
    return ok;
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
    while (text->rest) {
        char *raw = strsep(&text->rest, "\n");

        text->line++;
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
    free(text->content);
    text->content = text->rest = NULL;
}
