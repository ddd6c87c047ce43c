#include "common/escape.h"

#include <stdbool.h>
#include <string.h>

#include "common/utf8.h"

#define PIECE_SIZE sizeof "\\xNN"

/* Control characters, the no-break space, zero-width marks, line separators, and the marks that
 * reorder text. */
static bool is_invisible(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0xa0) || point == 0x61c ||
           (point >= 0x200b && point <= 0x200f) || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2060 && point <= 0x2069) || point == 0xfeff;
}

/* Writes the first character of the text, or an escape for its first byte, as a string. Returns how
 * many bytes of the text that covers. */
static size_t next_piece(char piece[PIECE_SIZE], const char *text, bool quoting)
{
    uint32_t point;
    size_t size = utf8_decode(&point, (const uint8_t *)text, strnlen(text, 4));

    if (size == 0 || is_invisible(point) || (quoting && size > 1)) {
        snprintf(piece, PIECE_SIZE, "\\x%02x", (uint8_t)*text);
        return 1;
    }
    if (quoting && (point == '"' || point == '\\'))
        *piece++ = '\\';
    *(char *)mempcpy(piece, text, size) = '\0';
    return size;
}

void escape_print(FILE *stream, const char *text, int width)
{
    for (char piece[PIECE_SIZE]; *text; width--) {
        text += next_piece(piece, text, false);
        fputs(piece, stream);
    }
    fprintf(stream, "%*s", width > 0 ? width : 0, "");
}

static size_t escape(char *output, size_t size, const char *text, bool quoting)
{
    size_t used = 0, cut = 0; /* `cut` is the last place between pieces where "..." fits. */

    while (*text) {
        char piece[PIECE_SIZE];

        text += next_piece(piece, text, quoting);
        size_t length = strlen(piece);
        if (used + length >= size) {
            memcpy(output + cut, "...", 4);
            return cut + 3;
        }
        memcpy(output + used, piece, length + 1);
        used += length;
        if (used + 4 <= size)
            cut = used;
    }
    output[used] = '\0';
    return used;
}

size_t escape_line(char *output, size_t size, const char *text)
{
    return escape(output, size, text, false);
}

struct quotation quote(const char *text)
{
    struct quotation result = {"\""};
    size_t length = escape(result.text + 1, sizeof result.text - 2, text ? text : "", true);

    result.text[1 + length] = '"';
    return result;
}
