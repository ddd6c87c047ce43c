#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/report.h"

/* Room for 10,000 of the largest cards, and for any key in spaced hex. */
#define MAX_TEXT_SIZE (64 << 20)
#define MAX_KEY_FILE_SIZE (256 << 10)

void blob_free(struct blob *blob)
{
    if (blob->bytes)
        sodium_memzero(blob->bytes, blob->capacity);
    free(blob->bytes);
    *blob = (struct blob){0};
}

struct isokex_bytes blob_view(const struct blob *blob)
{
    return (struct isokex_bytes){blob->bytes, blob->size};
}

/* Not realloc, which would leave a copy behind. */
static bool grow(struct blob *blob)
{
    struct blob larger = {.size = blob->size, .capacity = 2 * blob->capacity + 8192};
    larger.bytes = calloc(1, larger.capacity);
    if (!larger.bytes)
        return false;
    if (blob->bytes)
        memcpy(larger.bytes, blob->bytes, blob->size);
    blob_free(blob);
    *blob = larger;
    return true;
}

static int read_all(struct blob *blob, int fd, size_t limit)
{
    while (blob->size <= limit) {
        if (blob->size + 1 >= blob->capacity && !grow(blob))
            return ENOMEM;
        ssize_t size = read(fd, blob->bytes + blob->size, blob->capacity - blob->size - 1);
        if (size == 0)
            return 0;
        if (size < 0 && errno != EINTR)
            return errno;
        blob->size += size > 0 ? (size_t)size : 0;
    }
    return EFBIG;
}

static int load(struct cli *cli, struct blob *blob, const char *path, size_t limit)
{
    *blob = (struct blob){0};
    bool is_stdin = strcmp(path, "-") == 0;
    if (is_stdin && isatty(STDIN_FILENO))
        notice("reading from the terminal: paste, then press Enter and Ctrl-D");
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    int error = fd < 0 ? errno : read_all(blob, fd, limit);
    if (fd >= 0 && !is_stdin)
        close(fd);
    if (error)
        return fail(cli, "cannot read %s: %s", path, strerror(error));
    return blob->size ? EXIT_DONE : fail(cli, "%s is empty", is_stdin ? "the input" : path);
}

static bool is_control(unsigned c)
{
    return c < 0x20 && c != '\t' && c != '\n' && c != '\r';
}

static unsigned utf16_unit(const uint8_t *bytes, bool big_endian)
{
    return (unsigned)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* A BOM is not proof: the CSIDH exponents -1, -2 spell one too. */
static bool is_utf16(const struct blob *blob, bool big_endian)
{
    if (blob->size < 4 || blob->size % 2 || utf16_unit(blob->bytes, big_endian) != 0xfeff)
        return false;
    size_t ascii = 0;
    for (size_t i = 2; i < blob->size; i += 2) {
        unsigned unit = utf16_unit(blob->bytes + i, big_endian);
        if (is_control(unit))
            return false;
        ascii += unit < 0x80;
    }
    return ascii > blob->size / 4;
}

/* Only comments have a use for more than ASCII. */
static void narrow_utf16(struct blob *blob)
{
    bool big_endian = is_utf16(blob, true);
    if (!big_endian && !is_utf16(blob, false))
        return;
    blob->size /= 2;
    for (size_t i = 0; i < blob->size; i++) {
        unsigned unit = utf16_unit(blob->bytes + 2 * i, big_endian);
        blob->bytes[i] = unit < 0x80 ? (uint8_t)unit : unit == 0xfeff || unit == 0xa0 ? ' ' : '?';
    }
    blob->bytes[blob->size] = '\0';
}

/* The length of a BOM, a no-break space or a zero-width space at text, or 0. */
static size_t invisible_size(const uint8_t *text)
{
    static const char *const marks[] = {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b"};
    for (size_t i = 0; text[0] >= 0x80 && i < sizeof marks / sizeof *marks; i++)
        if (strncmp((const char *)text, marks[i], strlen(marks[i])) == 0)
            return strlen(marks[i]);
    return 0;
}

static void tidy_text(struct blob *blob)
{
    uint8_t *text = blob->bytes;
    size_t size = 0;
    for (size_t i = 0; i < blob->size; i++) {
        size_t invisible = invisible_size(text + i);
        if (invisible) {
            text[size++] = ' ';
            i += invisible - 1;
        } else if (text[i] != '\r') {
            text[size++] = text[i];
        } else if (text[i + 1] != '\n') {
            text[size++] = '\n';
        }
    }
    blob->size = size;
    text[size] = '\0';
}

int load_text(struct cli *cli, struct blob *text, const char *path)
{
    int status = load(cli, text, path, MAX_TEXT_SIZE);
    if (status != EXIT_DONE)
        return status;
    narrow_utf16(text);
    if (memchr(text->bytes, '\0', text->size))
        return fail(cli, "%s is not text: it holds a NUL byte", path);
    tidy_text(text);
    return EXIT_DONE;
}

static bool starts_comment(uint8_t c)
{
    return c == '#' || c == ';';
}

/* Which characters are digits is public. Their values go through libsodium's decoder. */
size_t decode_hex(uint8_t *text, size_t *size, const char **cause)
{
    size_t line = 1, last_digit_line = 1, digits = 0;
    bool in_comment = false;
    for (size_t i = 0; i < *size; i++) {
        uint8_t c = text[i];
        line += c == '\n';
        in_comment = c != '\n' && (in_comment || starts_comment(c));
        if (in_comment || c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == ':')
            continue;
        if (i + 1 < *size && (text[i + 1] == 'x' || text[i + 1] == 'X') && c == '0' &&
            digits % 2 == 0) {
            i++;
        } else if (isxdigit(c)) {
            text[digits++] = c;
            last_digit_line = line;
        } else {
            *cause = "a character is not a hex digit";
            return line;
        }
    }
    *cause = digits ? "the number of hex digits is odd" : "there are no hex digits";
    if (digits == 0 || digits % 2)
        return last_digit_line;
    *size = digits / 2;
    for (size_t i = 0; i < *size; i++) {
        uint8_t byte = 0;
        sodium_hex2bin(&byte, 1, (const char *)text + 2 * i, 2, NULL, NULL, NULL);
        text[i] = byte;
    }
    return 0;
}

/* Text has no control characters, and leaves ASCII only in its comments. Random bytes often open
 * a comment early, so those count as text only beside half of the shortest key's digits. */
static bool is_text(const struct blob *blob)
{
    bool in_comment = false, is_ascii = true;
    size_t digits = 0;
    for (size_t i = 0; i < blob->size; i++) {
        uint8_t c = blob->bytes[i];
        size_t invisible = invisible_size(blob->bytes + i);
        in_comment = c != '\n' && c != '\r' && (in_comment || starts_comment(c));
        if (invisible)
            i += invisible - 1;
        else if (is_control(c) || (c >= 0x80 && !in_comment))
            return false;
        else if (c >= 0x80)
            is_ascii = false;
        digits += !in_comment && isxdigit(c);
    }
    return is_ascii || digits >= 32;
}

int load_bytes(struct cli *cli, struct blob *bytes, const char *path)
{
    int status = load(cli, bytes, path, MAX_KEY_FILE_SIZE);
    if (status != EXIT_DONE)
        return status;
    narrow_utf16(bytes);
    if (!is_text(bytes))
        return EXIT_DONE;
    tidy_text(bytes);
    const char *cause;
    size_t line = decode_hex(bytes->bytes, &bytes->size, &cause);
    return line ? fail(cli, "%s:%zu: %s; the file must be raw bytes or hex text", path, line, cause)
                : EXIT_DONE;
}
