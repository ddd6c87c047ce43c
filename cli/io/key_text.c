#include "cli/io/key_text.h"

#include <sodium.h>
#include <stdlib.h>

#include "cli/io/ct_characters.h"

#define SPACING " \t\n\"'"

static void blank_comments(struct key_text *text)
{
    uint8_t *digits = text->digits.bytes;
    size_t seen = 0, kept = 0;
    bool in_comment = false;
    for (char *c = text->layout; *c; c++) {
        in_comment = *c != '\n' && (in_comment || *c == '#' || *c == ';');
        if (*c == DIGIT && !in_comment)
            digits[kept++] = digits[seen];
        seen += *c == DIGIT;
        if (in_comment)
            *c = ' ';
    }
    text->digits.size = kept;
}

size_t key_text_split(struct key_text *text, struct isokex_bytes file, enum encoding encoding,
                      const char **cause)
{
    *text = (struct key_text){.layout = calloc(1, file.size + 1)};
    *cause = "out of memory";
    if (!text->layout || !blob_allocate(&text->digits, file.size))
        return 1;
    size_t step = TEXT_UNIT_BYTES(encoding), size = file.size - file.size % step, count = 0;
    for (size_t i = 0; i < size; i += step) {
        uint64_t c = text_unit_at(file.data + i, encoding),
                 shown = ct_select(is_digit(c), DIGIT, c);
        /* Public: this is the layout. Every digit gives the same value. */
        ct_declassify_bytes(&shown, sizeof shown);
        if (shown == DIGIT)
            text->digits.bytes[count++] = (uint8_t)c;
        for (size_t byte = 0; byte < step; byte++)
            text->layout[i + (byte ^ (encoding == ENCODING_UTF16_BE))] = (char)(shown >> 8 * byte);
    }
    /* Only the layout goes through iconv, which is not constant time and wipes nothing. */
    size_t line = text_decode(&text->layout, size, encoding, INVISIBLE_AS_SPACE, cause);
    if (!line)
        blank_comments(text);
    return line;
}

void key_text_free(struct key_text *text)
{
    free(text->layout);
    blob_free(&text->digits);
}

struct passage passage_of(const struct key_text *text)
{
    return (struct passage){text->layout, strchr(text->layout, '\0'), text->digits.bytes, 1};
}

void passage_skip_to(struct passage *passage, const char *place)
{
    for (; passage->layout < place; passage->layout++) {
        passage->digits += *passage->layout == DIGIT;
        passage->line += *passage->layout == '\n';
    }
}

static size_t blame(size_t line, const char **cause, const char *text)
{
    *cause = text;
    return line;
}

static bool starts_with_0x(struct passage at)
{
    /* Public: x is not a hex digit, so "0x" is never a part of the key itself. */
    return at.layout[0] == DIGIT && at.layout[1] == DIGIT &&
           ct_declassify(
               ct_and(ct_equal(at.digits[0], '0'), ct_equal(lower_case(at.digits[1]), 'x')));
}

/* libsodium's decoders branch only on whether a character is a digit, which all of these are. */

size_t passage_decode_hex(struct blob *bytes, struct passage at, const char **cause)
{
    uint8_t *digits = at.digits;
    size_t count = 0, last_line = at.line;
    for (; at.layout < at.end; passage_skip_to(&at, at.layout + 1)) {
        if (strchr(SPACING ":", *at.layout))
            continue;
        if (count % 2 == 0 && starts_with_0x(at)) {
            passage_skip_to(&at, at.layout + 1);
            continue;
        }
        /* Public: this holds for every digit of a file that is not refused. */
        if (*at.layout != DIGIT || !ct_declassify(is_hex_digit(*at.digits)))
            return blame(at.line, cause, "a character is not a hex digit");
        digits[count++] = *at.digits;
        last_line = at.line;
    }
    if (count == 0)
        return blame(last_line, cause, "there are no hex digits");
    if (!blob_allocate(bytes, count / 2))
        return blame(last_line, cause, "out of memory");
    if (sodium_hex2bin(bytes->bytes, bytes->capacity, (char *)digits, count, NULL, NULL, NULL) != 0)
        return blame(last_line, cause, "the number of hex digits is odd");
    return 0;
}

size_t passage_decode_base64(struct blob *bytes, struct passage at, const char **cause)
{
    const uint8_t *digits = at.digits;
    size_t last_line = at.line;
    bool padded = false;
    for (; at.layout < at.end; passage_skip_to(&at, at.layout + 1)) {
        if (strchr(SPACING, *at.layout))
            continue;
        if (*at.layout != DIGIT && *at.layout != '=')
            return blame(at.line, cause, "a character is not a base64 digit");
        if (*at.layout == DIGIT && padded)
            return blame(at.line, cause, "the base64 goes on after the = that ends it");
        padded = *at.layout == '=';
        last_line = at.line;
    }
    size_t count = (size_t)(at.digits - digits);
    if (!blob_allocate(bytes, count * 3 / 4))
        return blame(last_line, cause, "out of memory");
    if (count == 0 ||
        sodium_base642bin(bytes->bytes, bytes->capacity, (const char *)digits, count, NULL, NULL,
                          NULL, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
        return blame(last_line, cause, "the base64 is cut short or damaged at its end");
    return 0;
}

/* Hex with a mistyped character is valid base64, but it must be refused and not misread. So text
 * counts as hex if at least 3/4 of its digits are hex and 1/3 are decimal. Base64 is not like that,
 * even for a CSIDH key, whose zero bytes give many A's. */
static bool is_base64(struct passage at)
{
    const uint8_t *digits = at.digits;
    bool padded = false;
    for (; at.layout < at.end; passage_skip_to(&at, at.layout + 1))
        padded = *at.layout == '=' || (padded && *at.layout != DIGIT);
    uint64_t count = (uint64_t)(at.digits - digits), hex = 0, decimal = 0;
    for (size_t i = 0; i < count; i++) {
        hex += one_if(ct_or(is_hex_digit(digits[i]), ct_equal(lower_case(digits[i]), 'x')));
        decimal += one_if(in_range(digits[i], '0', '9'));
    }
    ct_mask unlike_hex = ct_or(ct_less(4 * hex, 3 * count), ct_less(3 * decimal, count));
    /* Public: it is false for all hex, and true for the base64 of all but a negligible share of
     * keys. */
    return padded || ct_declassify(ct_and(ct_less(hex, count), unlike_hex));
}

size_t passage_decode(struct blob *bytes, struct passage at, const char **cause)
{
    return is_base64(at) ? passage_decode_base64(bytes, at, cause)
                         : passage_decode_hex(bytes, at, cause);
}

size_t decode_hex(uint8_t *text, size_t *size, const char **cause)
{
    struct key_text split;
    struct blob bytes = {0};
    size_t line = key_text_split(&split, (struct isokex_bytes){text, *size}, ENCODING_BYTES, cause);
    if (!line)
        line = passage_decode_hex(&bytes, passage_of(&split), cause);
    if (!line && bytes.bytes) {
        memcpy(text, bytes.bytes, bytes.size);
        *size = bytes.size;
    }
    blob_free(&bytes);
    key_text_free(&split);
    return line;
}
