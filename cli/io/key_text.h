/* Keys written as text, read in constant time.
 *
 * Text is first taken apart into its digits, which are secret, and its layout, which is public. A
 * digit is any character of base64, so also of hex. The layout is the text with DIGIT in each one's
 * place. Every key of a given size has the same layout when one program writes it, so parsing may
 * branch on the layout freely, and hand it to library functions. */
#ifndef ISOKEX_CLI_IO_KEY_TEXT_H
#define ISOKEX_CLI_IO_KEY_TEXT_H

#include "cli/io/blob.h"
#include "common/text.h"

#define DIGIT 'A'

struct key_text {
    char *layout;       /* Decoded by text_decode, and with blanks in place of comments. */
    struct blob digits; /* One for each DIGIT of the layout. */
};

/* A part of a key_text. */
struct passage {
    const char *layout, *end;
    uint8_t *digits; /* The digit for the first DIGIT at or after `layout`. */
    size_t line;     /* The number of the line that `layout` points into. */
};

struct passage passage_of(const struct key_text *text);

/* Moves the passage's start forward. */
void passage_skip_to(struct passage *passage, const char *place);

void key_text_free(struct key_text *text);

/* The functions below return 0, or the number of the line at fault, and then set *cause. Free their
 * output even after a failure. The decoders may rearrange the passage's digits. */

size_t key_text_split(struct key_text *text, struct isokex_bytes file, enum encoding encoding,
                      const char **cause);
size_t passage_decode_hex(struct blob *bytes, struct passage at, const char **cause);
size_t passage_decode_base64(struct blob *bytes, struct passage at, const char **cause);

/* Finds out whether it is hex or base64, and decodes it. */
size_t passage_decode(struct blob *bytes, struct passage at, const char **cause);

/* Decodes the hex of an operand in place. Allows spaces, colons, "0x" and comments. */
size_t decode_hex(uint8_t *text, size_t *size, const char **cause);

#endif
