#include "cli/io/key_encoding.h"

#include <string.h>

#include "cli/io/ct_characters.h"

#define SHORTEST_KEY_BYTES 32
#define PEM_LINE_LENGTH 64

static ct_mask is_line_end(uint64_t c)
{
    return ct_or(ct_equal(c, '\n'), ct_equal(c, '\r'));
}

static ct_mask is_control(uint64_t c)
{
    return ct_and(ct_less(c, ' '), ct_not(ct_or(ct_equal(c, '\t'), is_line_end(c))));
}

/* A byte-order mark is no proof: a raw CSIDH key that starts with the exponents -1, -2 has the same
 * two bytes. So most of the rest must also be printable ASCII. */
static ct_mask is_utf16(struct isokex_bytes file, enum encoding encoding)
{
    if (file.size < 4)
        return ct_from_bit(0);
    uint64_t printable = 0;
    for (size_t i = 2; i + 1 < file.size; i += 2) {
        uint64_t c = text_unit_at(file.data + i, encoding);
        printable += one_if(ct_and(ct_less(c, 0x80), ct_not(is_control(c))));
    }
    return ct_and(ct_equal(text_unit_at(file.data, encoding), 0xfeff),
                  ct_less(file.size / 4, printable));
}

/* Bit i is set if byte i belongs to a stand-in that starts at byte 0. */
static uint64_t stand_in_bits(const uint8_t *bytes, size_t size)
{
    uint64_t bits = 0;
    for (const struct stand_in *known = stand_ins; known->bytes; known++) {
        size_t length = strlen(known->bytes);
        if (length <= size)
            bits |= ct_bytes_equal(bytes, known->bytes, length).bits & ((1U << length) - 1);
    }
    return bits;
}

/* Text has no control characters. Short raw keys often have none either, so it must also be one of:
 *   - all ASCII;
 *   - ASCII outside its comments, with at least SHORTEST_KEY_BYTES digits there;
 *   - ASCII for the length of a line of PEM, since any text may surround PEM.
 * The likeliest raw key to pass is one of 32 random bytes, with probability under 2^-43. */
static ct_mask is_text(struct isokex_bytes file)
{
    ct_mask no = ct_from_bit(0), in_comment = no, has_control = no, has_long_run = no;
    ct_mask foreign_anywhere = no, foreign_outside_comments = no;
    uint64_t in_stand_in = 0, digits = 0, run = 0;
    for (size_t i = 0; i < file.size; i++) {
        in_stand_in = in_stand_in >> 1 | stand_in_bits(file.data + i, file.size - i);
        ct_mask ordinary = ct_is_zero(in_stand_in & 1);
        uint64_t c = file.data[i];
        ct_mask foreign = ct_and(ordinary, ct_less(0x7f, c));

        in_comment = ct_or(in_comment, ct_or(ct_equal(c, '#'), ct_equal(c, ';')));
        in_comment = ct_and(in_comment, ct_not(is_line_end(c)));
        has_control = ct_or(has_control, ct_and(ordinary, is_control(c)));
        foreign_anywhere = ct_or(foreign_anywhere, foreign);
        foreign_outside_comments =
            ct_or(foreign_outside_comments, ct_and(foreign, ct_not(in_comment)));
        digits += one_if(ct_and(is_digit(c), ct_not(in_comment)));
        run = ct_select(foreign, 0, run + 1);
        has_long_run = ct_or(has_long_run, ct_equal(run, PEM_LINE_LENGTH));
    }
    ct_mask commented =
        ct_not(ct_or(foreign_outside_comments, ct_less(digits, SHORTEST_KEY_BYTES)));
    return ct_and(ct_not(has_control),
                  ct_or(ct_or(ct_not(foreign_anywhere), commented), has_long_run));
}

bool key_is_text(enum encoding *encoding, struct isokex_bytes file)
{
    /* Public: each verdict depends on how the key was saved, and not on which key it is. */
    *encoding = ct_declassify(is_utf16(file, ENCODING_UTF16_LE))   ? ENCODING_UTF16_LE
                : ct_declassify(is_utf16(file, ENCODING_UTF16_BE)) ? ENCODING_UTF16_BE
                                                                   : ENCODING_BYTES;
    return *encoding != ENCODING_BYTES || ct_declassify(is_text(file));
}
