#include "common/text.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define STAND_IN_FIRST_BYTES "\r\x1a\xc2\xe2\xef"
#define LONGEST_STAND_IN 3
#define NO_UTF16 "this system's iconv cannot read this UTF-16; save the file as UTF-8"

const struct stand_in stand_ins[] = {
    {"\r\n", '\n'},         /* The line end of Windows, */
    {"\r", '\n'},           /* and that of the old Mac OS. */
    {"\xc2\xa0", ' '},      /* A no-break space. */
    {"\xe2\x80\xaf", ' '},  /* A narrow one. */
    {"\xe2\x80\x9c", '"'},  /* Curly quotes, */
    {"\xe2\x80\x9d", '"'},  /* left and right. */
    {"\xe2\x80\x8b", '\0'}, /* A zero-width space. */
    {"\xef\xbb\xbf", '\0'}, /* A byte-order mark, which joining files leaves on any line. */
    {"\x1a", '\0'},         /* The end of a file in DOS. */
    {NULL, '\0'},
};

const struct stand_in *stand_in_at(const char *bytes, size_t size)
{
    for (const struct stand_in *known = stand_ins; size > 0 && known->bytes; known++)
        if (known->bytes[0] == bytes[0] && strlen(known->bytes) <= size &&
            memcmp(bytes, known->bytes, strlen(known->bytes)) == 0)
            return known;
    return NULL;
}

void text_tidy(char *text, enum invisible invisible)
{
    char *out = text;

    for (const char *in = text; *in;) {
        size_t plain = strcspn(in, STAND_IN_FIRST_BYTES);
        const struct stand_in *found =
            stand_in_at(in + plain, strnlen(in + plain, LONGEST_STAND_IN));

        plain += !found && in[plain];
        memmove(out, in, plain);
        in += plain + (found ? strlen(found->bytes) : 0);
        out += plain;
        if (found && found->plain)
            *out++ = found->plain;
        else if (found && invisible == INVISIBLE_AS_SPACE)
            *out++ = ' ';
    }
    *out = '\0';
}

enum encoding text_encoding(const void *start, size_t size)
{
    if (size >= 2 && memcmp(start, "\xff\xfe", 2) == 0)
        return ENCODING_UTF16_LE;
    return size >= 2 && memcmp(start, "\xfe\xff", 2) == 0 ? ENCODING_UTF16_BE : ENCODING_BYTES;
}

uint64_t text_unit_at(const uint8_t *bytes, enum encoding encoding)
{
    bool big_endian = encoding == ENCODING_UTF16_BE;

    return encoding == ENCODING_BYTES ? *bytes
                                      : (uint64_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* Returns NULL, or the cause of a failure. Released versions read a file with an unpaired surrogate
 * or an odd last byte. So //IGNORE drops the former, and up to three bytes may be left over. */
static const char *convert_utf16(char **text, size_t *size, enum encoding encoding)
{
    iconv_t converter =
        iconv_open("UTF-8//IGNORE", encoding == ENCODING_UTF16_BE ? "UTF-16BE" : "UTF-16LE");

    if ((intptr_t)converter == -1)
        return NO_UTF16;
    size_t left = *size, room = left / 2 * 3;
    char *utf8 = malloc(room + 1), *in = *text, *out = utf8;

    if (utf8)
        iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    if (!utf8)
        return "out of memory";
    free(*text);
    *text = utf8;
    *size = (size_t)(out - utf8);
    return left > 3 ? NO_UTF16 : NULL;
}

size_t text_decode(char **text, size_t size, enum encoding encoding, enum invisible invisible,
                   const char **cause)
{
    *cause = encoding == ENCODING_BYTES ? NULL : convert_utf16(text, &size, encoding);
    (*text)[size] = '\0';
    if (*cause)
        return 1;
    bool has_nul = strlen(*text) != size;
    text_tidy(*text, invisible);
    if (!has_nul)
        return 0;

    size_t line = 1;
    for (const char *at = *text; (at = strchr(at, '\n')); at++)
        line++;
    *cause = "a NUL byte: this is not text; save the file as UTF-8";
    return line;
}
