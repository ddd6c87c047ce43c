/* Turns the bytes of a file, however an editor saved it, into UTF-8 with LF line ends. */
#ifndef ISOKEX_COMMON_TEXT_H
#define ISOKEX_COMMON_TEXT_H

#include <stddef.h>
#include <stdint.h>

enum encoding {
    ENCODING_BYTES, /* ASCII, UTF-8 or a code page such as Latin-1. It is not converted. */
    ENCODING_UTF16_LE,
    ENCODING_UTF16_BE,
};

/* The encoding that a file's byte-order mark names, or else ENCODING_BYTES. */
enum encoding text_encoding(const void *start, size_t size);

/* The size of one code unit. */
#define TEXT_UNIT_BYTES(encoding) ((encoding) == ENCODING_BYTES ? 1U : 2U)

/* The code unit that starts here. Constant time in the bytes. */
uint64_t text_unit_at(const uint8_t *bytes, enum encoding encoding);

/* A sequence that editors, mailers and web pages put in the place of a plain character. */
struct stand_in {
    const char *bytes;
    char plain; /* NUL for one that is invisible, such as a byte-order mark. */
};

extern const struct stand_in stand_ins[]; /* It ends with an entry whose `bytes` is NULL. */

/* The stand-in that these bytes start with, or NULL. */
const struct stand_in *stand_in_at(const char *bytes, size_t size);

/* What becomes of an invisible stand-in. */
enum invisible {
    INVISIBLE_DROPPED,
    INVISIBLE_AS_SPACE,
};

/* Replaces each stand-in of a string with its plain character, in place. */
void text_tidy(char *text, enum invisible invisible);

/* Converts UTF-16 to UTF-8, ends the text with a NUL, and applies text_tidy. *text comes from
 * malloc with room for size + 1 bytes. It may move, and the caller frees it even after a failure.
 * Returns 0, or the number of the line at fault, and then sets *cause. */
size_t text_decode(char **text, size_t size, enum encoding encoding, enum invisible invisible,
                   const char **cause);

#endif
