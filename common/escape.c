#include "common/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Zero-width marks, line separators, and the marks that reorder text. */
static bool is_invisible(uint32_t point)
{
    return point == 0x61c || (point >= 0x200b && point <= 0x200f) ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2060 && point <= 0x2069) ||
           point == 0xfeff;
}

/* The length of the printable multi-byte character at text, or 0. */
static size_t printable_utf8(const uint8_t *text)
{
    static const uint32_t smallest[] = {[2] = 0xa1, [3] = 0x800, [4] = 0x10000};

    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t point = text[0] & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    if (point < smallest[length] || point > 0x10ffff || surrogate || is_invisible(point))
        return 0;
    return length;
}

/* Writes the form of the character at text to piece. Returns how many bytes that consumed. */
static size_t next_piece(char piece[5], const uint8_t *text, bool quoting)
{
    size_t length = quoting ? 0 : printable_utf8(text);

    if (length) {
        memcpy(piece, text, length);
        piece[length] = '\0';
        return length;
    }
    if (*text < 0x20 || *text > 0x7e) {
        snprintf(piece, 5, "\\x%02x", *text);
        return 1;
    }
    if (quoting && (*text == '"' || *text == '\\'))
        *piece++ = '\\';
    piece[0] = (char)*text;
    piece[1] = '\0';
    return 1;
}

static size_t escape(char *output, size_t size, const char *text, bool quoting)
{
    size_t used = 0, cut = 0;

    while (*text) {
        char piece[5];

        text += next_piece(piece, (const uint8_t *)text, quoting);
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
